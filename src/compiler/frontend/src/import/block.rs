//! The operations on which libocl builds the block reads and writes of Intel's sub-groups.

use cruller_binary::{ArgKind, ImageQuery, Param};
use cruller_ir::{BlockAccess, Builder, Op, ValueList};
use cruller_llvm as llvm;
use smallvec::smallvec;

use super::image::origin;
use super::types::lane_type;
use super::{Importer, Result, unsupported};
use crate::unmangled;

/// Whether `symbol` moves a block, so that all the work-items of a sub-group must call it together.
pub fn moves_block(symbol: &str) -> bool {
    unmangled(symbol).is_some_and(|(name, _)| name.starts_with("__cruller_block_"))
}

impl<'m> Importer<'_, 'm> {
    /// A call of the overloaded intrinsic `__cruller_NAME`.
    pub(super) fn block_call(
        &mut self,
        b: &mut Builder,
        call: llvm::Value<'m>,
        name: &str,
    ) -> Result<Option<ValueList>> {
        let fact = |query, image| self.image_argument(image).map(|arg| Param::Image { arg, query });
        let param = match (name, &call.args()[..]) {
            ("image_data", &[image]) => Param::ImageData { arg: self.image_argument(image)? },
            ("image_row_pitch", &[image]) => fact(ImageQuery::RowPitch, image)?,
            ("image_texel_bytes", &[image]) => fact(ImageQuery::TexelBytes, image)?,
            ("block_store", [place @ .., data]) => {
                let op = Op::BlockStore(self.block_access(b, place)?, self.get(b, *data)?);
                b.effect(op);
                return Ok(Some(ValueList::new()));
            }
            (_, place) if name.starts_with("block_load") => {
                let (access, count) = (self.block_access(b, place)?, call.ty().lanes().1 as usize);
                return Ok(Some(b.emit_many(lane_type(call.ty())?, count, Op::BlockLoad(access))));
            }
            _ => return Ok(None),
        };
        Ok(Some(smallvec![b.param(lane_type(call.ty())?, param)]))
    }

    fn block_access(&mut self, b: &mut Builder, place: &[llvm::Value<'m>]) -> Result<BlockAccess> {
        match *place {
            [ptr] => Ok(BlockAccess::Buffer(self.scalar(b, ptr)?)),
            [image, x, y, width, height] => {
                let [x, y, width, height] = [x, y, width, height].map(|it| self.scalar(b, it));
                Ok(BlockAccess::Image(self.image_argument(image)?, [x?, y?, width?, height?]))
            }
            _ => unsupported("a block with no place"),
        }
    }

    fn image_argument(&self, handle: llvm::Value<'m>) -> Result<u32> {
        match self.argument(origin(handle)?) {
            Some((arg, ArgKind::Image(_))) => Ok(arg),
            _ => unsupported("an image that is no argument"),
        }
    }
}
