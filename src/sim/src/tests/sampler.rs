//! The sampler, and the layout of images.

use cruller_hw::format::SurfaceFormat::*;
use cruller_hw::state::*;
use cruller_hw::tiling::Tiling;

use super::surfaces::*;
use super::*;

const GENERATIONS: [&str; 4] = ["ivb", "hsw", "bdw", "skl"];

fn filter_linearly(scene: &mut Scene) {
    (scene.sampler.mag_filter, scene.sampler.min_filter) = (MapFilter::Linear, MapFilter::Linear);
}

fn stack(scene: &mut Scene, surface_type: SurfaceType, quarter_qpitch: u32) {
    let surface = &mut scene.surface;
    (surface.surface_type, surface.depth) = (surface_type, 4);
    (surface.is_array, surface.quarter_qpitch) = (surface_type != SurfaceType::D3, quarter_qpitch);
    if surface_type == SurfaceType::D1 {
        surface.height = 1;
    }
}

#[test]
fn trap_14_integers_have_no_border_before_gen8() {
    for gpu in ["ivb", "byt", "hsw"] {
        let scene = Scene::new(gpu, R32Uint);
        let data = assert_caught(&scene.sample(&[-1.0, 0.0]), "an integer format");
        assert_eq!(data[0] >> 16, 0xDEAD);
        assert_eq!([!0, 2].map(|u| scene.load([u, 1, 0], 0).data()[0]), [0, 18]);
    }
    assert_eq!(Scene::new("bdw", R32Uint).sample(&[-1.0, 0.0]).data()[0], 9999);
}

#[test]
fn trap_14_ld_needs_a_1d_array_bound_as_2d() {
    for gpu in ["ivb", "hsw"] {
        let mut scene = Scene::new(gpu, R32Uint);
        stack(&mut scene, SurfaceType::D1, 0);
        scene.surface.array_spacing_lod0 = true;
        assert_caught(&scene.load([5, 2, 0], 0), "ld cannot choose a layer of a 1D array");
        scene.surface.surface_type = SurfaceType::D2;
        assert_eq!(scene.load([5, 0, 2], 0).data()[0], 2 * 4 * 16 + 5);
    }
}

#[test]
fn trap_15_a_coordinate_just_below_zero_misses_the_border() {
    let at = |gpu, u| float(&Scene::new(gpu, R32Float).sample(&[u, 1.0]));
    let (tiny, moved) = (-1e-7, -1e-7 - 1.0 / 512.0);
    assert_eq!([at("ivb", tiny), at("byt", tiny)], [16.0; 2]);
    assert_eq!([at("ivb", moved), at("hsw", tiny), at("skl", tiny)], [9999.0; 3]);
}

#[test]
fn trap_16_a_border_colour_needs_a_bound() {
    for gpu in ["ivb", "hsw"] {
        let mut launch = Scene::new(gpu, R32Float).sample(&[8.0, 0.0]);
        assert_eq!(float(&launch), 9999.0);
        launch.bases.dynamic_state_bound = 0;
        assert_caught(&launch, "needs an upper bound for the dynamic state");
    }
}

#[test]
fn trap_16_haswell_keeps_an_integer_border_colour_apart() {
    let mut scene = Scene::new("hsw", R32Uint);
    (scene.surface.integer_format, scene.border.red) = (1, 1234);
    assert_eq!(scene.sample(&[8.0, 0.0]).data()[0], 9999);
    scene.sampler.border_color_pointer += 64;
    assert_caught(&scene.sample(&[8.0, 0.0]), "must be aligned to 512 bytes");
}

#[test]
fn trap_16_a_1d_surface_obeys_the_v_mode() {
    for gpu in ["ivb", "hsw"] {
        let mut scene = Scene::new(gpu, R32Float);
        (scene.surface.surface_type, scene.surface.height) = (SurfaceType::D1, 1);
        filter_linearly(&mut scene);
        assert_eq!(float(&scene.sample(&[3.0])), 2.5);
        scene.sampler.address_y = TexCoordMode::ClampBorder;
        assert_eq!(float(&scene.sample(&[3.0])), (2.5 + 9999.0) / 2.0);
        assert_eq!(float(&scene.sample(&[3.0, 0.5])), 2.5);
    }
}

#[test]
fn trap_16_channel_selects_must_be_set_from_haswell_on() {
    for gpu in GENERATIONS {
        let mut scene = Scene::new(gpu, R32Uint);
        assert_eq!(scene.load([5, 0, 0], 0).data()[0], 5);
        let SurfaceState { select_red, select_green, select_blue, select_alpha, .. } =
            &mut scene.surface;
        for select in [select_red, select_green, select_blue, select_alpha] {
            *select = ChannelSelect::Zero;
        }
        let launch = scene.load([5, 0, 0], 0);
        match gpu {
            "ivb" => assert_eq!(launch.data()[0], 5),
            _ => assert_eq!(assert_caught(&launch, "channel selects must be set")[0], 0),
        }
    }
}

#[test]
fn trap_29_filter_weights_have_eight_bits() {
    for gpu in GENERATIONS {
        let mut scene = Scene::new(gpu, R32Float);
        filter_linearly(&mut scene);
        assert_eq!(float(&scene.sample(&[0.5 + 1.0 / 3.0, 0.5])), 85.0 / 256.0);
        assert_eq!(float(&scene.sample(&[0.75, 0.5])), 0.25);
    }
}

#[test]
fn each_generation_spaces_slices_in_its_own_way() {
    let second = |gpu, surface_type, change: fn(&mut SurfaceState)| {
        let mut scene = Scene::new(gpu, R32Float);
        stack(&mut scene, surface_type, 2);
        change(&mut scene.surface);
        float(&scene.sample(&[0.0, f32::from(surface_type == SurfaceType::D1), 1.0]))
    };
    let each = |surface_type, change| GENERATIONS.map(|gpu| second(gpu, surface_type, change));
    let rows = |rows: [u8; 4]| rows.map(|rows| 16.0 * f32::from(rows));
    assert_eq!(each(SurfaceType::D2, |_| ()), rows([4 + 4 + 48, 4 + 4 + 48, 8, 8]));
    assert_eq!(each(SurfaceType::D2, |state| state.array_spacing_lod0 = true), rows([4, 4, 8, 8]));
    assert_eq!(each(SurfaceType::D3, |_| ()), rows([4, 4, 4, 8]));
    let lines = each(SurfaceType::D1, |state| state.array_spacing_lod0 = true);
    assert_eq!(lines, [64.0, 64.0, 128.0, 8.0]);
}

#[test]
fn tiles_are_swizzled_on_gen7() {
    let texel = |gpu, tiling, pitch, [u, v]: [u32; 2]| {
        let mut scene = Scene::new(gpu, R32Uint);
        (scene.surface.tiling, scene.surface.pitch) = (tiling, pitch);
        4 * scene.load([u, v, 0], 0).data()[0]
    };
    assert_eq!(GENERATIONS.map(|gpu| texel(gpu, Tiling::X, 512, [1, 2])), [1092, 1092, 1028, 1028]);
    assert_eq!(GENERATIONS.map(|gpu| texel(gpu, Tiling::Y, 128, [4, 1])), [592, 592, 528, 528]);
}

#[test]
fn levels_lie_under_and_beside_the_first() {
    for gpu in GENERATIONS {
        let mut scene = Scene::new(gpu, R32Float);
        (scene.surface.height, scene.surface.mip_count) = (8, 3);
        let starts = [0, 1, 2, 3, 4].map(|level| float(&scene.load([0; 3], level)));
        assert_eq!(starts, [0.0, 8.0 * 16.0, 8.0 * 16.0 + 4.0, 12.0 * 16.0 + 4.0, 0.0]);
        assert_eq!(scene.read(SamplerOp::ResInfo, &[1]).data()[0], 4);
        scene.sampler.non_normalized_coordinates = false;
        (scene.sampler.mip_filter, scene.sampler.max_lod) = (Some(MipFilter::Linear), 3 << 8);
        let parameters = [0.25f32, 0.0, 0.0].map(f32::to_bits);
        assert_eq!(float(&scene.read(SamplerOp::SampleL, &parameters)), 32.0);
    }
}

#[test]
fn only_gen9_cuts_a_response_short() {
    let red = |gpu| {
        let load = request(sampling(SamplerOp::Ld), false, 1, 1);
        Scene::new(gpu, R32Uint).launch(&[5], &[load])
    };
    assert_eq!(red("skl").data()[0], 5);
    assert_caught(&red("bdw"), "must have room for every component");
}

#[test]
fn a_uniform_load_takes_any_byte_of_a_buffer() {
    for gpu in GENERATIONS {
        let mut scene = Scene::new(gpu, Rgba32Uint);
        let buffer = SurfaceState { surface_type: SurfaceType::Buffer, pitch: 1, ..scene.surface };
        scene.surface = buffer.with_buffer_entries(256);
        let load = request(Message::Ld4x2 { surface: IMAGE }, false, 1, 1);
        let expected = if gpu == "skl" { [5; 4] } else { [5, 6, 7, 8] };
        assert_eq!(scene.launch(&[20], &[load]).data()[..4], expected);
    }
}

#[test]
fn video_formats_share_their_colour() {
    let red = |format, at| {
        let mut scene = Scene::new("skl", format);
        (scene.texels[0], scene.texels[8 * 16]) = (0x0403_0201, 0x0807_0605);
        scene.surface.uv_plane_row = if format == Nv12 { 8 } else { 0 };
        (255.0 * float(&scene.load(at, 0))).round()
    };
    assert_eq!([Yuyv, Yvyu, Uyvy, Vyuy].map(|format| red(format, [1, 0, 0])), [4.0, 2.0, 3.0, 1.0]);
    assert_eq!([[1, 1, 0], [2, 0, 0]].map(|at| red(Nv12, at)), [6.0, 8.0]);
}
