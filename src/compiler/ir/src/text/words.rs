//! The words for what the IR shares with the kernel metadata.

use cruller_binary::{Access, Axis, ImageDim, ImageQuery, WholeQuery};

use crate::{Space, Type};

/// A type with a fixed word for each value.
pub trait Word: Copy + PartialEq + 'static {
    const WORDS: &[(Self, &str)];

    fn word(self) -> &'static str {
        Self::WORDS.iter().find(|(value, _)| *value == self).map_or("?", |(_, word)| word)
    }

    fn from_word(word: &str) -> Option<Self> {
        Self::WORDS.iter().find(|(_, known)| *known == word).map(|(value, _)| *value)
    }
}

impl Word for Type {
    const WORDS: &[(Self, &str)] = &[
        (Self::Bool, "bool"),
        (Self::I8, "i8"),
        (Self::I16, "i16"),
        (Self::I32, "i32"),
        (Self::I64, "i64"),
        (Self::F16, "f16"),
        (Self::F32, "f32"),
        (Self::F64, "f64"),
        (Self::Ptr(Space::Private), "ptr.private"),
        (Self::Ptr(Space::Local), "ptr.local"),
        (Self::Ptr(Space::Global), "ptr.global"),
        (Self::Ptr(Space::Constant), "ptr.constant"),
    ];
}

impl Word for Axis {
    const WORDS: &[(Self, &str)] = &[(Self::X, "x"), (Self::Y, "y"), (Self::Z, "z")];
}

impl Word for Access {
    const WORDS: &[(Self, &str)] =
        &[(Self::Read, "read"), (Self::Write, "write"), (Self::ReadWrite, "read_write")];
}

impl Word for ImageDim {
    const WORDS: &[(Self, &str)] = &[
        (Self::D1, "1d"),
        (Self::D1Buffer, "1d_buffer"),
        (Self::D1Array, "1d_array"),
        (Self::D2, "2d"),
        (Self::D2Array, "2d_array"),
        (Self::D3, "3d"),
    ];
}

impl Word for ImageQuery {
    const WORDS: &[(Self, &str)] = &[
        (Self::Width, "width"),
        (Self::Height, "height"),
        (Self::Depth, "depth"),
        (Self::ArraySize, "array_size"),
        (Self::ChannelOrder, "channel_order"),
        (Self::ChannelType, "channel_type"),
        (Self::RowPitch, "row_pitch"),
        (Self::SlicePitch, "slice_pitch"),
        (Self::TexelBytes, "texel_bytes"),
    ];
}

impl Word for WholeQuery {
    const WORDS: &[(Self, &str)] = &[
        (Self::Size, "size"),
        (Self::Offset, "offset"),
        (Self::Groups, "groups"),
        (Self::LocalSize, "local_size"),
        (Self::FirstGroup, "first_group"),
    ];
}

/// The word after `if` for a condition that nearly always has `value`.
pub fn odds_word(value: bool) -> &'static str {
    if value { "usually" } else { "seldom" }
}
