//! Which of 128 places are taken at each point of a program.

use super::spans::Span;

/// A segment tree of bit sets, so that taking and asking cost the logarithm of the length.
#[derive(Clone)]
pub struct Occupancy {
    leaves: usize,
    /// For each node, places taken at all its points.
    always: Vec<u128>,
    /// For each node, places taken at some of its points, less those noted by its ancestors.
    sometimes: Vec<u128>,
}

impl Occupancy {
    pub fn new(points: usize) -> Self {
        let leaves = points.next_power_of_two();
        Self { leaves, always: vec![0; 2 * leaves], sometimes: vec![0; 2 * leaves] }
    }

    /// Marks `places` as taken throughout `span`.
    pub fn take(&mut self, span: Span, places: u128) {
        visit(self.leaves, span, |node, whole| {
            self.sometimes[node] |= places;
            if whole {
                self.always[node] |= places;
            }
        });
    }

    /// The places that are taken at any point of `span`.
    pub fn taken(&self, span: Span) -> u128 {
        let mut places = 0;
        visit(self.leaves, span, |node, whole| {
            places |= if whole { self.sometimes[node] } else { self.always[node] };
        });
        places
    }
}

/// Visits, with `true`, nodes that make up `span`, and with `false` the ancestors of its ends.
fn visit(leaves: usize, span: Span, mut each: impl FnMut(usize, bool)) {
    let (mut first, mut last) = (leaves + span.start as usize, leaves + span.end as usize);
    let (mut low, mut high) = (first, last + 1);
    while first > 0 {
        each(first, false);
        each(last, false);
        if low < high && low % 2 == 1 {
            each(low, true);
            low += 1;
        }
        if low < high && high % 2 == 1 {
            high -= 1;
            each(high, true);
        }
        (first, last, low, high) = (first / 2, last / 2, low / 2, high / 2);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_is_taken_exactly_where_spans_meet() {
        let spans = || (0..13).flat_map(|start| (start..13).map(move |end| Span { start, end }));
        for held in spans() {
            let mut occupancy = Occupancy::new(13);
            occupancy.take(held, 1 << 100);
            for asked in spans() {
                let meet = held.start <= asked.end && asked.start <= held.end;
                assert_eq!(occupancy.taken(asked), u128::from(meet) << 100, "{held:?} {asked:?}");
            }
        }
    }
}
