//! The sizes of work-groups.

/// The work-groups that a kernel can run in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupLimits {
    /// The most work-items.
    pub max_size: usize,
    /// The work-items that run side by side.
    pub preferred_multiple: usize,
}

/// A local size of at most `limit` work-items that divides `global`. It is as wide along X as it
/// can be, and a multiple of `multiple` there if it can be.
pub fn divide_range(global: [usize; 3], limit: usize, multiple: usize) -> [usize; 3] {
    let divisor = |size: usize, limit: usize, step: usize| {
        (1..=limit.min(size) / step).rev().map(|n| n * step).find(|&n| size.is_multiple_of(n))
    };
    let x = divisor(global[0], limit, multiple).or_else(|| divisor(global[0], limit, 1));
    let x = x.unwrap_or(1);
    let y = divisor(global[1], limit / x, 1).unwrap_or(1);
    let z = divisor(global[2], limit / (x * y), 1).unwrap_or(1);
    [x, y, z]
}

#[cfg(test)]
mod tests {
    use super::divide_range;

    #[test]
    fn whole_vectors_come_before_width() {
        assert_eq!(divide_range([1000, 1, 1], 256, 8), [200, 1, 1]);
        assert_eq!(divide_range([1000, 1, 1], 256, 16), [250, 1, 1]);
    }

    #[test]
    fn spare_room_goes_to_the_other_axes() {
        assert_eq!(divide_range([16, 6, 100], 256, 8), [16, 6, 2]);
        assert_eq!(divide_range([257, 512, 1], 256, 8), [1, 256, 1]);
    }
}
