//! The data ports: local memory, buffers, typed messages and fences.

use cruller_hw::format::SurfaceFormat::{self, *};
use cruller_hw::state::*;

use super::surfaces::*;
use super::*;

/// A header that enables every channel.
const HEADER: u32 = 0xFFFF;

/// Writes 7 to SLM and reads it back.
pub fn through_slm(gpu: &'static str) -> Launch {
    let [write, read] = [Direction::Write, Direction::Read].map(|way| untyped(way, Surface::Slm));
    let mut launch = storing_on(gpu, &[set(11, Imm::UD(7)), write, read]);
    launch.descriptor.shared_local_memory_size = SlmSize::K4;
    launch
}

fn typed(direction: Direction) -> Message {
    let (slots, channels) = (SlotGroup::Low, ChannelMask::first(1));
    Message::Typed { direction, surface: IMAGE, slots, channels }
}

/// Writes 77 at (3, 1), and then runs `after`.
fn writing(scene: &Scene, after: &[Inst]) -> Launch {
    let write = request(typed(Direction::Write), true, 4, 0);
    scene.launch(&[HEADER, 3, 1, 77], &[&[write], after].concat())
}

fn raw_buffer(gpu: &'static str, bytes: u32) -> Scene {
    let mut scene = Scene::new(gpu, Raw);
    let buffer = SurfaceState { surface_type: SurfaceType::Buffer, pitch: 1, ..scene.surface };
    scene.surface = buffer.with_buffer_entries(bytes);
    scene
}

#[test]
fn trap_01_slm_exists_only_while_the_l3_reserves_it() {
    for gpu in ["ivb", "byt", "bdw", "chv", "skl", "bxt"] {
        let mut launch = through_slm(gpu);
        assert_eq!(launch.data()[0], 7);
        launch.l3.clear();
        let data = assert_caught(&launch, "SLM exists only while the L3 reserves it");
        assert_eq!(data[0] >> 16, 0xDEAD);
    }
}

#[test]
fn trap_06_gen8_needs_a_general_state_size_for_slm() {
    for gpu in ["bdw", "chv", "skl"] {
        let mut code = through_slm(gpu).code;
        code.truncate(code.len() - 2);
        code.extend([untyped(Direction::Write, IMAGE), end(Grf(112))]);
        let mut launch = Launch { code, ..raw_buffer(gpu, 64).launch(&[], &[]) };
        launch.descriptor.shared_local_memory_size = SlmSize::K4;
        assert_eq!(launch.data()[TEXELS], 7);
        launch.bases.general_state_size = 0;
        match gpu {
            "skl" => assert_eq!(launch.data()[TEXELS], 7),
            _ => assert_ne!(assert_caught(&launch, "general state size other than 0")[TEXELS], 7),
        }
    }
}

#[test]
fn trap_06_gen8_has_no_stateless_bytes_at_32_bit_addresses() {
    let byte = |gpu, surface, address| {
        let (direction, space) = (Direction::Read, Space::A32(surface));
        let read = Message::ByteScattered { direction, space, simd: Simd::Simd8, bytes: 1 };
        raw_buffer(gpu, 64).launch(&[address], &[request(read, false, 1, 1)])
    };
    let stateless = |gpu| byte(gpu, Surface::Stateless, 4 * TEXELS as u32 + 20);
    for gpu in ["bdw", "chv"] {
        assert_ne!(assert_caught(&stateless(gpu), "no stateless byte scattered")[0] as u8, 5);
        assert_eq!(byte(gpu, IMAGE, 20).data()[0] as u8, 5);
    }
    assert_eq!(stateless("skl").data()[0] as u8, 5);
}

#[test]
fn trap_16_a_raw_buffer_is_whole_dwords() {
    for gpu in ["ivb", "hsw", "bdw", "skl"] {
        let read = |bytes| raw_buffer(gpu, bytes).launch(&[], &[untyped(Direction::Read, IMAGE)]);
        assert_caught(&read(10), "must be multiples of 4");
        assert_eq!(read(12).data()[..4], [0, 1, 2, 0]);
    }
}

#[test]
fn trap_17_typed_messages_have_eight_channels_and_a_header() {
    for gpu in ["ivb", "hsw", "bdw", "skl"] {
        let scene = Scene::new(gpu, R32Uint);
        assert_eq!(writing(&scene, &[]).data()[TEXELS + 19], 77);
        let write = request(typed(Direction::Write), true, 4, 0);
        let wide = Inst { exec_size: ExecSize::Simd16, ..write };
        assert_caught(&scene.launch(&[HEADER, 3, 1, 77], &[wide]), "SIMD16 code must send two");
        assert_eq!(scene.launch(&[0, 3, 1, 77], &[write]).data()[TEXELS + 19], 19);
        let bare = scene.launch(&[3, 1, 77], &[request(typed(Direction::Write), false, 3, 0)]);
        match gpu {
            "skl" => assert_eq!(bare.data()[TEXELS + 19], 77),
            _ => drop(assert_caught(&bare, "a typed message needs a header")),
        }
    }
}

#[test]
fn trap_17_typed_reads_take_few_formats() {
    let read = |gpu, format: SurfaceFormat| {
        let mut scene = Scene::new(gpu, format);
        scene.surface.width = 4;
        scene.launch(&[HEADER, 0, 1], &[request(typed(Direction::Read), true, 3, 1)])
    };
    let widest = [("ivb", R32Uint), ("hsw", Rgba16Uint), ("bdw", Rgba16Uint), ("skl", Rgba32Uint)];
    let beyond = [Rgba16Uint, Rgba32Uint, Rgba32Uint, Rgba8Unorm];
    for ((gpu, widest), beyond) in widest.into_iter().zip(beyond) {
        assert_eq!(read(gpu, widest).data()[0], 16);
        assert_caught(&read(gpu, beyond), "typed messages cannot read");
    }
}

#[test]
fn trap_18_a_fence_on_ivy_bridge_covers_two_caches_and_commits() {
    let data = |commit: bool| request(Message::Fence { commit, flush: 0 }, true, 1, commit.into());
    let render = request(Message::RenderFence { commit: true }, true, 1, 1);
    for gpu in ["ivb", "byt"] {
        let scene = Scene::new(gpu, R32Uint);
        assert_caught(&writing(&scene, &[data(true)]), "must cover the render cache");
        assert_caught(&writing(&scene, &[data(false), render]), "must ask for a commit");
        assert_eq!(writing(&scene, &[data(true), render]).data()[TEXELS + 19], 77);
    }
    assert_eq!(writing(&Scene::new("hsw", R32Uint), &[data(false)]).data()[TEXELS + 19], 77);
}

#[test]
fn trap_27_bay_trail_hangs_on_a_gather_from_the_constant_cache() {
    let gather = |gpu, space| {
        let (direction, simd) = (Direction::Read, Simd::Simd8);
        let read = Message::DwordScattered { direction, space, simd, count: 1 };
        raw_buffer(gpu, 64).launch(&[5], &[request(read, false, 1, 1)])
    };
    assert_caught(&gather("byt", Space::Constant(IMAGE)), "GPU reset: hang: Bay Trail cannot");
    assert_eq!(gather("byt", Space::A32(IMAGE)).data()[0], 5);
    assert_eq!(gather("ivb", Space::Constant(IMAGE)).data()[0], 5);
}

#[test]
fn a_read_across_the_end_of_a_buffer_gets_the_bytes_inside() {
    let (direction, space) = (Direction::Read, Space::A32(IMAGE));
    let read = Message::ByteScattered { direction, space, simd: Simd::Simd8, bytes: 4 };
    let mut scene = raw_buffer("skl", 4);
    scene.texels[0] = 0x0403_0201;
    assert_eq!(scene.launch(&[1], &[request(read, false, 1, 1)]).data()[0], 0x04_0302);
}

#[test]
fn a_typed_write_obeys_the_channel_selects() {
    let mut scene = Scene::new("skl", R32Uint);
    (scene.surface.select_red, scene.surface.select_green) =
        (ChannelSelect::Green, ChannelSelect::Red);
    assert_eq!(writing(&scene, &[]).data()[TEXELS + 19], 0);
    scene.surface.select_green = ChannelSelect::Zero;
    assert_caught(&writing(&scene, &[]), "a channel select for each stored channel");
}

#[test]
fn a_media_block_sees_a_width_in_dwords() {
    for gpu in ["ivb", "skl"] {
        let mut scene = Scene::new(gpu, R8Uint);
        (scene.surface.width, scene.texels[1]) = (2, 0x0403_0201);
        let read = Message::MediaBlock { direction: Direction::Read, surface: IMAGE };
        let size = Dst::new(Grf(20).at(8), Type::UD, 1);
        let size = Op::Alu(alu(AluOp::Mov, size, &[Imm::UD(11).into()]));
        let code = [Inst::new(ExecSize::Simd1, size), request(read, true, 1, 1)];
        assert_eq!(scene.launch(&[0], &code).data()[..3], [0, 0x0403_0201, 0x0404_0404]);
    }
}
