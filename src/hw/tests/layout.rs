//! Commands and state against the dwords that Intel's runtime (NEO 22.43) wrote for one launch on
//! Skylake: 60 by 2 work-items in groups of 20 by 1, with a barrier, 3200 bytes of local memory, a
//! 1920-byte buffer, a 100 by 30 `CL_RGBA` `CL_UNORM_INT8` image, and a linear `CL_ADDRESS_CLAMP`
//! sampler that is not normalised.

use std::fmt::Debug;

use cruller_hw::Generation::Gen9;
use cruller_hw::Layout;
use cruller_hw::cmd::*;
use cruller_hw::format::SurfaceFormat;
use cruller_hw::reg::{self, L3Control};
use cruller_hw::state::*;
use cruller_hw::tiling::Tiling;

#[track_caller]
fn assert_stored_as<T: Layout + Debug + PartialEq>(structure: T, dwords: &[u32]) {
    assert_eq!(structure.pack(Gen9), dwords);
    assert_eq!(T::decode(Gen9, dwords), Ok(structure));
    assert_eq!(T::undeclared_bits(Gen9, dwords), None);
}

#[test]
fn set_up_commands() {
    let (pipeline, mask) = (Pipeline::Gpgpu, 0x13);
    assert_stored_as(
        PipelineSelect {
            pipeline,
            mask,
            media_sampler_dop_clock_gate: true,
            force_media_awake: false,
        },
        &[0x6904_1312],
    );
    let data = L3Control {
        slm_enable: true,
        urb_allocation: 16,
        all_allocation: 48,
        gpgpu_credit_mode: true,
        error_detection_behavior: true,
        ..Default::default()
    }
    .pack(Gen9)[0];
    assert_stored_as(
        MiLoadRegisterImm { register: reg::L3CNTLREG, data },
        &[0x1100_0001, 0x7034, 0x6000_0321],
    );
    assert_stored_as(
        MediaVfeState {
            urb_entries: 1,
            max_threads: 168,
            urb_entry_allocation_size: 0x782,
            ..Default::default()
        },
        &[0x7000_0007, 0, 0, 0x00A7_0100, 0, 0x0782_0000, 0, 0, 0],
    );
}

#[test]
fn base_addresses() {
    #[rustfmt::skip]
    let dwords = [
        0x6101_0011, 1, 0, 0x0006_0000, 0x337A_A001, 0, 0x3378_8001, 0, 1, 0xFFFF_8001, 0x61,
        0x8001, 0xFFFF_F001, 0x0001_0001, 0xFFFF_F001, 0xFFFF_F001, 0x337A_A001, 0, 0x003B_F000,
    ];
    let bases = StateBaseAddress::decode(Gen9, &dwords).unwrap();
    assert_eq!((bases.surface_state_base, bases.dynamic_state_base), (0x337A_A000, 0x3378_8000));
    assert_eq!((bases.instruction_base, bases.instruction_mocs), (0x8001_0000_0000, 6));
    assert_eq!((bases.general_state_size, bases.dynamic_state_size), (0xFFFF_F000, 64 << 10));
    assert_stored_as(bases, &dwords);
}

#[test]
fn launch_commands() {
    let walker = GpgpuWalker {
        indirect_data_length: 256,
        indirect_data_start: 0xFFFD_F000,
        simd_size: SimdSize::Simd32,
        dimension_x: 3,
        dimension_y: 2,
        dimension_z: 1,
        right_execution_mask: (1 << 20) - 1,
        bottom_execution_mask: u32::MAX,
        ..Default::default()
    };
    let dwords =
        [0x7105_000D, 0, 0x100, 0xFFFD_F000, 1 << 31, 0, 0, 3, 0, 0, 2, 0, 1, 0xF_FFFF, !0];
    assert_stored_as(walker, &dwords);
    assert_eq!(Command::decode(Gen9, &dwords), Ok((Command::GpgpuWalker(walker), 15)));
    assert_eq!(Command::decode(Gen9, &dwords[..14]), Err(CommandError::Truncated));

    let tag = PipeControl {
        dc_flush: true,
        notify: true,
        cs_stall: true,
        post_sync: Some(PostSync::Immediate),
        address: 0x3367_4000,
        immediate_data: 1,
        ..Default::default()
    };
    assert_stored_as(tag, &[0x7A00_0004, 0x0010_4120, 0x3367_4000, 0, 1, 0]);
}

#[test]
fn interface_descriptor() {
    let descriptor = InterfaceDescriptor {
        kernel_start: 0xFFFE_F000,
        denorms_set_by_kernel: true,
        sampler_count: 1,
        sampler_state_pointer: 0x80,
        binding_table_entry_count: 2,
        binding_table_pointer: 0xC0,
        constant_urb_read_length: 6,
        cross_thread_read_length: 2,
        threads_in_group: 1,
        shared_local_memory_size: SlmSize::holding(3200).unwrap(),
        barrier_enable: true,
        ..Default::default()
    };
    assert_stored_as(descriptor, &[0xFFFE_F000, 0, 0x8_0000, 0x84, 0xC2, 0x6_0000, 0x23_0001, 2]);
}

#[test]
fn surfaces() {
    let four = Some(Alignment::Four);
    let common = SurfaceState {
        horizontal_alignment: four,
        vertical_alignment: four,
        mocs: 6,
        ..Default::default()
    };
    let image = SurfaceState {
        surface_type: SurfaceType::D2,
        format: SurfaceFormat::Rgba8Unorm,
        tiling: Tiling::Y,
        width: 100,
        height: 30,
        pitch: 512,
        select_red: ChannelSelect::Red,
        select_green: ChannelSelect::Green,
        select_blue: ChannelSelect::Blue,
        select_alpha: ChannelSelect::Alpha,
        base_address: 0xFFFF_AAAD_553E_C000,
        ..common
    };
    let start = [0x231D_7000, 6 << 24, 0x1D_0063, 0x1FF, 0, 0, 0, 0x0977_0000];
    assert_stored_as(image, &[start, [0x553E_C000, 0xFFFF_AAAD, 0, 0, 0, 0, 0, 0]].concat());

    let buffer = SurfaceState {
        surface_type: SurfaceType::Buffer,
        format: SurfaceFormat::Raw,
        ia_coherent: true,
        base_address: 0x3374_C000,
        ..common.with_buffer_entries(1920)
    };
    let start = [0x87FD_4000, 6 << 24, 0xE_007F, 0, 0, 0x4000, 0, 0];
    assert_stored_as(buffer, &[start, [0x3374_C000, 0, 0, 0, 0, 0, 0, 0]].concat());
    assert_eq!(buffer.buffer_entries(), 1920);
    assert_eq!(buffer.with_buffer_entries(u32::MAX).buffer_entries(), u32::MAX.into());
}

#[test]
fn sampler() {
    let dwords = [0x1012_4000, 0x000E_0001, 0x40, 0x0007_FD24];
    let sampler = SamplerState::decode(Gen9, &dwords).unwrap();
    assert_eq!([sampler.min_filter, sampler.mag_filter], [MapFilter::Linear; 2]);
    let modes = [sampler.address_x, sampler.address_y, sampler.address_z];
    assert_eq!(modes, [TexCoordMode::ClampBorder; 3]);
    assert!(sampler.non_normalized_coordinates);
    assert_stored_as(sampler, &dwords);
}

#[test]
fn what_is_not_declared_is_reported() {
    assert_eq!(Command::decode(Gen9, &[0x7B00_0005]), Err(CommandError::Unknown(0x7B00_0005)));
    assert_eq!(PipelineSelect::decode(Gen9, &[0x6904_0003]).unwrap_err().field, "pipeline");
    assert_eq!(MediaStateFlush::undeclared_bits(Gen9, &[0x7004_0000, 0x101]), Some((1, 0x100)));
}

#[test]
#[should_panic(expected = "0x21 does not fit BINDING_TABLE_STATE.surface_state_pointer")]
fn a_misaligned_pointer_is_not_truncated() {
    BindingTableEntry { surface_state_pointer: 0x21 }.pack(Gen9);
}

#[test]
fn text_leaves_out_what_is_zero() {
    let start = MiBatchBufferStart::decode(Gen9, &[0x1880_0101, 0x3377_7000, 0]).unwrap();
    assert_eq!(start.to_string(), "MI_BATCH_BUFFER_START ppgtt=true address=0x33777000");
}
