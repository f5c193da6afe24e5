//! Ivy Bridge's motion estimation.

use cruller_hw::eu::Type::UD;
use cruller_hw::format::SurfaceFormat;
use cruller_hw::state::MediaSurfaceState;

use super::code::{mov, unmasked};
use super::surfaces::{Scene, TEXELS, request};
use super::*;

/// Searches for the block at (16, 16) in a picture that is the source moved by (3, -2).
fn search(mode: u32, steps: u32) -> Launch {
    let pixel = |x: i32, y: i32| (7 * x * x + 13 * y * y + x * y) as u8;
    let picture = |dx, dy| (0..64 * 64).map(move |at| pixel(at % 64 - dx, at / 64 - dy));
    let pixels: Vec<u8> = picture(0, 0).chain(picture(3, -2)).collect();
    let texels = pixels.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let scene = Scene { texels, ..Scene::new("ivb", SurfaceFormat::R32Uint) };

    // The region is 24 pixels square, and starts 4 above and to the left of the block.
    let fields = [
        (20, 0, 0xFFFC_FFFC),
        (20, 2, 0x10_0010),
        (20, 3, mode),
        (20, 5, 0x1818_0000),
        (21, 2, 0x0404),
    ];
    let mut code = Vec::from(fields.map(|(reg, dword, value): (u8, usize, u32)| {
        unmasked(mov(1, Dst::new(Grf(reg).at(4 * dword), UD, 1), Imm::UD(value).into()))
    }));
    code.push(request(Message::MotionSearch { source: 0, path: 0 }, true, 5, 6));
    code.push(mov(8, dst(11, UD), src(12, UD)));
    let mut launch = scene.launch(&[0; 5], &code);
    let surface = |offset: u64| MediaSurfaceState {
        base_address: DATA + 4 * TEXELS as u64 + offset,
        width: 64,
        height: 64,
        pitch: 64,
        format: 12,
        ..Default::default()
    };
    launch.state = vec![
        (launch.descriptor.binding_table_pointer.into(), vec![0x200, 0x220]),
        (0x200, launch.pack(surface(0))),
        (0x220, launch.pack(surface(64 * 64))),
        (launch.descriptor.sampler_state_pointer.into(), [&[steps][..], &[0; 31]].concat()),
    ];
    launch
}

#[test]
fn a_search_finds_a_block_only_along_its_path() {
    const WHOLE_BLOCKS: u32 = 0x7E00_0000;
    let (right_down_left, down, quarters) = (0x0F_1001, 0x10, 0xFFF8_000C);
    assert_eq!(search(WHOLE_BLOCKS, right_down_left).data()[0], quarters);
    assert_ne!(search(WHOLE_BLOCKS, down).data()[0], quarters);
    search(WHOLE_BLOCKS | 3 << 12, down).assert_caught("a motion search with", "send");
}
