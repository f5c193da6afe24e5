//! Commands and state against the dwords that Beignet 1.3.2 wrote for one launch on Ivy Bridge,
//! Haswell and Broadwell: 512 by 512 work-items in groups of 16 by 16, which copy a `CL_RGBA`
//! `CL_UNSIGNED_INT8` image through a nearest sampler that is not normalised.

use std::fmt::Debug;

use cruller_hw::Generation::{self, Gen7, Gen8, Gen75};
use cruller_hw::Layout;
use cruller_hw::cmd::*;
use cruller_hw::format::SurfaceFormat;
use cruller_hw::reg::*;
use cruller_hw::state::*;
use cruller_hw::tiling::Tiling;

#[track_caller]
fn assert_stored_as<T: Layout + Debug + PartialEq>(on: Generation, structure: T, dwords: &[u32]) {
    assert_eq!(structure.pack(on), dwords);
    assert_eq!(T::decode(on, dwords), Ok(structure));
    assert_eq!(T::undeclared_bits(on, dwords), None);
}

#[test]
fn set_up_commands() {
    let flush = PipeControl {
        dc_flush: true,
        texture_cache_invalidate: true,
        render_target_cache_flush: true,
        cs_stall: true,
        ..Default::default()
    };
    assert_stored_as(Gen7, flush, &[0x7A00_0003, 0x10_1420, 0, 0, 0]);
    assert_stored_as(Gen8, flush, &[0x7A00_0004, 0x10_1420, 0, 0, 0, 0]);
    let select = PipelineSelect { pipeline: Pipeline::Gpgpu, mask: 3, ..Default::default() };
    assert_stored_as(Gen8, select, &[0x6904_0002]);

    let front_end = MediaVfeState {
        bypass_gateway_control: true,
        reset_gateway_timer: true,
        max_threads: 128,
        curbe_allocation_size: 384,
        ..Default::default()
    };
    assert_stored_as(Gen7, front_end, &[0x7000_0006, 0, 0x7F_00C4, 0, 0x180, 0, 0, 0]);
    let front_end = MediaVfeState {
        max_threads: 168,
        urb_entries: 2,
        urb_entry_allocation_size: 2,
        ..front_end
    };
    assert_stored_as(Gen8, front_end, &[0x7000_0007, 0, 0, 0xA7_02C0, 0, 0x2_0180, 0, 0, 0]);
}

#[test]
fn l3_registers() {
    let shares = L3Control2 { urb_allocation: 24, dc_allocation: 16, ..Default::default() };
    assert_stored_as(Gen7, shares, &[0x200_0030]);
    let split = L3Control3 {
        instruction_allocation: 8,
        constant_allocation: 4,
        texture_allocation: 8,
        ..Default::default()
    };
    assert_stored_as(Gen7, split, &[0x4_0410]);
    assert_stored_as(Gen75, RowChicken3 { l3_atomic_disable: false, mask: 1 << 6 }, &[0x40_0000]);
}

#[test]
fn base_addresses() {
    let dwords = [0x6101_0008, 0x551, 0x26_2551, 0x501, 0x501, 0x501, 1, 0xFFFF_F001, 1, 1];
    let bases = StateBaseAddress::decode(Gen75, &dwords).unwrap();
    assert_eq!((bases.surface_state_base, bases.dynamic_state_base), (0x26_2000, 0));
    assert_eq!((bases.general_state_bound, bases.dynamic_state_bound), (0, 0xFFFF_F000));
    assert_eq!((bases.stateless_mocs, bases.instruction_mocs), (5, 5));
    assert_stored_as(Gen75, bases, &dwords);

    let start = [0x6101_000E, 0x781, 0, 0x78_0000, 0x25_1781, 0, 0x25_1781, 0, 0x781, 0, 0x26_9781];
    let dwords = [&start[..], &[0], &[0xFFFF_F001; 4]].concat();
    let bases = StateBaseAddress::decode(Gen8, &dwords).unwrap();
    assert_eq!((bases.dynamic_state_base, bases.instruction_base), (0x25_1000, 0x26_9000));
    assert_eq!((bases.stateless_mocs, bases.instruction_size), (0x78, 0xFFFF_F000));
    assert_stored_as(Gen8, bases, &dwords);
    let place = |on| StateBaseAddress::dword_of(on, "surface_state_base");
    assert_eq!([place(Gen75), place(Gen8)], [Some(2), Some(4)]);
}

#[test]
fn walkers() {
    let walker = GpgpuWalker {
        thread_width: 16,
        simd_size: SimdSize::Simd16,
        dimension_x: 32,
        dimension_y: 32,
        dimension_z: 1,
        right_execution_mask: 0xFFFF,
        bottom_execution_mask: !0,
        ..Default::default()
    };
    assert_stored_as(Gen7, walker, &[0x7105_0009, 0, 0x4000_000F, 0, 32, 0, 32, 0, 1, 0xFFFF, !0]);
    let dwords = [0x7105_000D, 0, 0, 0, 0x4000_000F, 0, 0, 32, 0, 0, 32, 0, 1, 0xFFFF, !0];
    assert_stored_as(Gen8, walker, &dwords);
}

#[test]
fn interface_descriptors() {
    let common = InterfaceDescriptor { constant_urb_read_length: 6, ..Default::default() };
    let older = InterfaceDescriptor {
        kernel_start: 0x25_1000,
        sampler_state_pointer: 0x26_9800,
        shared_local_memory_size: SlmSize::K4,
        ..common
    };
    assert_stored_as(Gen7, older, &[0x25_1000, 0, 0x26_9800, 0, 0x6_0000, 0x1_0000, 0, 0]);
    let newer =
        InterfaceDescriptor { sampler_state_pointer: 0x7800, threads_in_group: 16, ..common };
    assert_stored_as(Gen8, newer, &[0, 0, 0, 0x7800, 0, 0x6_0000, 16, 0]);
}

#[test]
fn surfaces() {
    let image = SurfaceState {
        surface_type: SurfaceType::D2,
        format: SurfaceFormat::Rgba8Uint,
        render_cache_read_write: true,
        tiling: Tiling::X,
        horizontal_alignment: Some(Alignment::Four),
        vertical_alignment: Some(Alignment::Two),
        width: 512,
        height: 512,
        pitch: 2048,
        mocs: 3,
        select_red: ChannelSelect::Red,
        select_green: ChannelSelect::Green,
        select_blue: ChannelSelect::Blue,
        select_alpha: ChannelSelect::Alpha,
        base_address: 0x2_0000,
        ..Default::default()
    };
    assert_stored_as(Gen7, image, &[0x232C_4100, 0x2_0000, 0x1FF_01FF, 0x7FF, 0, 0x3_0000, 0, 0]);
    let dwords = [0x232C_4100, 0x2_0000, 0x1FF_01FF, 0x7FF, 0, 0x5_0000, 0, 0x977_0000];
    assert_stored_as(Gen75, SurfaceState { mocs: 5, ..image }, &dwords);

    let vertical_alignment = Some(Alignment::Four);
    let image = SurfaceState { tiling: Tiling::Y, vertical_alignment, mocs: 0x78, ..image };
    let start = [0x232D_7100, 0x7800_0000, 0x1FF_01FF, 0x7FF, 0, 0, 0, 0x977_0000];
    assert_stored_as(Gen8, image, &[start, [0x2_0000, 0, 0, 0, 0, 0, 0, 0]].concat());

    let dwords = [0x87FC_0000, 0, 0x1FF_007F, 0, 0, 0x3_0000, 0, 0];
    let buffer = SurfaceState::decode(Gen7, &dwords).unwrap();
    assert_eq!((buffer.format, buffer.buffer_entries()), (SurfaceFormat::Raw, 64 << 10));
}

#[test]
fn samplers() {
    let sampler = SamplerState {
        lod_preclamp_mode: 2,
        border_color_pointer: 0x26_9C00,
        non_normalized_coordinates: true,
        ..Default::default()
    };
    assert_stored_as(Gen7, sampler, &[0x1000_0000, 0, 0x26_9C00, 0x400]);
}

#[test]
fn a_generation_lacks_later_commands() {
    let wait = MiSemaphoreWait::default().pack(Gen8);
    assert_eq!(Command::decode(Gen75, &wait), Err(CommandError::Unknown(wait[0])));
}
