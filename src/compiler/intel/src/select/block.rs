//! Blocks that a whole thread reads or writes: oword blocks of buffers, media blocks of images.
//!
//! A block is rows of bytes, and a buffer's has only one. Padded and laid end to end, they are each
//! component's elements in turn. Messages move [`Tile`]s of the block, with no regard to the
//! execution mask. A component that is not in one piece there passes through a register of its own.

use cruller_binary::gen_code::Surface;
use cruller_hw::eu::Type::{D, UD};
use cruller_hw::eu::{AluOp, Imm};
use cruller_hw::message::{self, Direction, Message, OwordBlockSize};
use cruller_ir::{BlockAccess, CompileError, Inst, Type, Value};
use smallvec::smallvec;

use super::address::Location;
use super::message::{ONE_REGISTER, dwords};
use super::{Selector, int_type};
use crate::mir::{Alu, BLOCK_OFFSET_DWORD, GRF_BYTES, Lanes, Reg, Send, Src, Var};

const OWORD_BYTES: u32 = 16;
const MAX_OWORD_BLOCK_BYTES: u32 = OwordBlockSize::Eight.bytes() as u32;
/// What one media block message can move on every part.
const MAX_MEDIA_WIDTH: u32 = 32;
const MAX_MEDIA_BYTES: u32 = 256;

/// What a block lies in.
#[derive(Clone, Copy)]
enum Home {
    Buffer(Location),
    /// With the block's first byte and row.
    Image(message::Surface, [Value; 2]),
}

/// A rectangle of a block's bytes, and the registers of its message.
#[derive(Clone, Copy)]
struct Tile {
    column: u32,
    row: u32,
    width: u32,
    rows: u32,
    var: Var,
}

/// The bytes from one row to the next in a block, and in a message's registers.
fn padded(width: u32) -> u32 {
    width.next_power_of_two()
}

struct Block {
    home: Home,
    pitch: u32,
    tiles: Vec<Tile>,
    /// The bytes that all the lanes have of one component.
    component_bytes: u32,
}

/// Dwords that lie side by side in a tile, and in a component from `at` bytes on.
#[derive(Clone, Copy)]
struct Run {
    in_tile: Reg,
    at: u32,
    bytes: u32,
}

impl Block {
    /// Where the tiles have `component`. Whatever is past the block's end is left out.
    fn runs(&self, component: usize) -> Vec<Run> {
        let mut runs: Vec<Run> = Vec::new();
        for at in (0..self.component_bytes).step_by(4) {
            let Some(in_tile) = self.dword(component as u32 * self.component_bytes + at) else {
                continue;
            };
            match runs.last_mut() {
                Some(run) if run.in_tile.part(at - run.at, UD) == in_tile => {
                    run.bytes = at - run.at + 4
                }
                _ => runs.push(Run { in_tile, at, bytes: 4 }),
            }
        }
        runs
    }

    fn dword(&self, offset: u32) -> Option<Reg> {
        self.tiles.iter().find_map(|tile| {
            let column = (offset % self.pitch).checked_sub(tile.column)?;
            let row = (offset / self.pitch).checked_sub(tile.row)?;
            let is_inside = column < padded(tile.width) && row < tile.rows;
            is_inside.then(|| dwords(tile.var, 0).part(row * padded(tile.width) + column, UD))
        })
    }

    /// The start of a component whose `runs` are one piece.
    fn in_one_piece(&self, runs: &[Run]) -> Option<Reg> {
        runs.first().filter(|run| run.bytes == self.component_bytes).map(|run| run.in_tile)
    }
}

/// Elements of `ty` with no gaps, from `start` on.
fn packed(start: Reg, ty: Type) -> Reg {
    Reg { stride: ty.bytes(), ty: int_type(ty, false), ..start }
}

impl Selector<'_> {
    pub(super) fn load_block(
        &mut self,
        inst: &Inst,
        access: BlockAccess,
    ) -> Result<(), CompileError> {
        let block = self.tiled_block(inst, access, &inst.results)?;
        for &tile in &block.tiles {
            let (header, message) = self.tile_message(block.home, tile, Direction::Read);
            let payload = [smallvec![header], smallvec![]];
            let send = Send::new(message, ONE_REGISTER, payload, smallvec![tile.var]);
            self.send(Send { header: true, ..send });
        }
        for (index, &result) in inst.results.iter().enumerate() {
            let (ty, runs) = (self.ty(result), block.runs(index));
            let start = block.in_one_piece(&runs).unwrap_or_else(|| {
                let own = self.component_register(&block);
                let mut written = Vec::new();
                for run in &runs {
                    self.copy_dwords(own.part(run.at, UD), run.in_tile, run.bytes, &mut written);
                }
                own
            });
            let reg = match ty {
                _ if runs.is_empty() => self.mov(UD, Imm::UD(0)),
                Type::I32 => start,
                _ => self.mov(UD, packed(start, ty)),
            };
            self.define(result, reg);
        }
        Ok(())
    }

    pub(super) fn store_block(
        &mut self,
        inst: &Inst,
        access: BlockAccess,
        values: &[Value],
    ) -> Result<(), CompileError> {
        let block = self.tiled_block(inst, access, values)?;
        let mut written = Vec::new();
        for (index, &value) in values.iter().enumerate() {
            let (ty, runs) = (self.ty(value), block.runs(index));
            let in_place = block.in_one_piece(&runs);
            let start = in_place.unwrap_or_else(|| self.component_register(&block));
            let (src, merges) =
                (self.reg(value, int_type(ty, false)), rewrites(&mut written, start));
            self.mov_to(self.lanes(false), packed(start, ty), src, merges);
            for run in runs.iter().filter(|_| in_place.is_none()) {
                self.copy_dwords(run.in_tile, start.part(run.at, UD), run.bytes, &mut written);
            }
        }
        for &tile in &block.tiles {
            let (header, message) = self.tile_message(block.home, tile, Direction::Write);
            let payload = [smallvec![header], smallvec![tile.var]];
            self.send(Send {
                header: true,
                ..Send::new(message, ONE_REGISTER, payload, smallvec![])
            });
        }
        Ok(())
    }

    /// Cuts as much of a block as `components` cover into tiles.
    fn tiled_block(
        &mut self,
        inst: &Inst,
        access: BlockAccess,
        components: &[Value],
    ) -> Result<Block, CompileError> {
        let component_bytes = self.ty(components[0]).bytes() * u32::from(self.program.simd);
        let total = component_bytes * components.len() as u32;
        let (home, [width, height], widest) = match access {
            BlockAccess::Buffer(ptr) => {
                (Home::Buffer(self.locate(inst, ptr)), [total, 1], MAX_OWORD_BLOCK_BYTES)
            }
            BlockAccess::Image(image, [x, y, width, height]) => {
                let surface = self.tables.image(Surface::ImageBytes(image))?;
                (Home::Image(surface, [x, y]), self.media_size(width, height)?, MAX_MEDIA_WIDTH)
            }
        };
        let width = width.min(total);
        let (pitch, mut tiles) = (padded(width), Vec::new());
        let height = height.min(total / pitch);
        for column in (0..width).step_by(widest as usize) {
            let width = widest.min(width - column);
            let tallest = MAX_MEDIA_BYTES / padded(width);
            for row in (0..height).step_by(tallest as usize) {
                let rows = tallest.min(height - row);
                let var = self.raw((rows * padded(width)).div_ceil(GRF_BYTES));
                tiles.push(Tile { column, row, width, rows, var });
            }
        }
        Ok(Block { home, pitch, tiles, component_bytes })
    }

    fn media_size(&self, width: Value, height: Value) -> Result<[u32; 2], CompileError> {
        match [width, height].map(|size| self.func.values.as_signed(size)) {
            [Some(width @ 1..), Some(height @ 1..)] if width % 4 == 0 => {
                Ok([width as u32, height as u32])
            }
            _ => Err(CompileError::Unsupported(
                "a media block needs a constant size, and a width of whole dwords".into(),
            )),
        }
    }

    /// The header and the message that move `tile`.
    fn tile_message(&mut self, home: Home, tile: Tile, direction: Direction) -> (Var, Message) {
        let field = |header, dword: u32| Reg { var: header, offset: 4 * dword, stride: 0, ty: D };
        match home {
            Home::Buffer(location) => {
                let header = self.block_header(location, tile.column);
                if direction == Direction::Write && !location.is_flat() {
                    let offset = field(header, BLOCK_OFFSET_DWORD).retype(UD);
                    let srcs = [offset.into(), Imm::UD(OWORD_BYTES.ilog2()).into()];
                    let owords = Alu::new(AluOp::Shr, Lanes::ONE, Some(offset), &srcs);
                    self.push(Alu { merges: true, ..owords });
                }
                let mut sizes = OwordBlockSize::ALL.iter().copied();
                let size = sizes.find(|size| size.bytes() as u32 == tile.width);
                let size = size.expect("a buffer's block is a power of two of owords");
                let (space, unaligned) = (location.space, direction == Direction::Read);
                (header, Message::OwordBlock { direction, space, size, unaligned })
            }
            Home::Image(surface, corner) => {
                let header = self.raw(1);
                self.mov_to(ONE_REGISTER, dwords(header, 0), Imm::UD(0), false);
                for (dword, step) in [(0, tile.column), (1, tile.row)] {
                    let (dst, step) = (field(header, dword), step as i32);
                    match self.src(corner[dword as usize], D).of_first_lane() {
                        Src::Imm(Imm::D(start)) => {
                            self.mov_to(Lanes::ONE, dst, Imm::D(start.wrapping_add(step)), true);
                        }
                        start if step == 0 => self.mov_to(Lanes::ONE, dst, start, true),
                        start => {
                            let terms = [start, Imm::D(step).into()];
                            let sum = Alu::new(AluOp::Add, Lanes::ONE, Some(dst), &terms);
                            self.push(Alu { merges: true, ..sum });
                        }
                    }
                }
                let size = Imm::UD((tile.rows - 1) << 16 | (tile.width - 1));
                self.mov_to(Lanes::ONE, field(header, 2).retype(UD), size, true);
                (header, Message::MediaBlock { direction, surface })
            }
        }
    }

    fn component_register(&mut self, block: &Block) -> Reg {
        dwords(self.raw(block.component_bytes.div_ceil(GRF_BYTES)), 0)
    }

    /// Copies `bytes`, in pieces that each stay within one register at both ends.
    fn copy_dwords(&mut self, dst: Reg, src: Reg, bytes: u32, written: &mut Vec<Var>) {
        let mut done = 0;
        while done < bytes {
            let [dst, src] = [dst, src].map(|reg| reg.part(done, UD));
            let room = GRF_BYTES - (dst.offset % GRF_BYTES).max(src.offset % GRF_BYTES);
            let piece = 1 << room.min(bytes - done).ilog2();
            self.mov_to(Lanes::unmasked((piece / 4) as u8), dst, src, rewrites(written, dst));
            done += piece;
        }
    }
}

/// Notes a write to `reg`, and tells whether its register has had one before.
fn rewrites(written: &mut Vec<Var>, reg: Reg) -> bool {
    let is_known = written.contains(&reg.var);
    written.extend((!is_known).then_some(reg.var));
    is_known
}
