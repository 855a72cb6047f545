//! Each axis is cut into bands, with a bit set of the points before each border. A search combines four of the sets,
//! and tests only the points that are left, which come out in order. The borders are the coordinates of sample points,
//! so there is no cell size to choose, and neither a crowd nor one distant point makes it slow.

use super::Area;
use super::pool::{Pooled, Spare};

thread_local! {
    static FLOATS: Spare<f64> = const { Spare::new(Vec::new()) };
    static WORDS: Spare<u64> = const { Spare::new(Vec::new()) };
    static POINTS: Spare<(f64, f64)> = const { Spare::new(Vec::new()) };
    static NUMBERS: Spare<usize> = const { Spare::new(Vec::new()) };
}

/// Each border costs a bit for each point, so an index takes about 80 bytes a point at most.
const MAX_BORDERS: usize = 254;

/// Finds which of many points lie in an [`Area`]. Make one in a hook, and search it as often as you like.
///
/// It copies the points, so the state may change while you search. It reuses the memory of earlier indexes.
///
/// ```
/// use tickshard::{Area, NearIndex};
///
/// let index = NearIndex::new([(0.0, 0.0), (50.0, 50.0), (3.0, 4.0)]);
/// assert_eq!(index.find(Area::circle(0.0, 0.0, 5.0)).collect::<Vec<_>>(), [0, 2]);
/// ```
#[derive(Clone)]
pub struct NearIndex {
    points: Pooled<(f64, f64)>,
    x: Axis,
    y: Axis,
}

impl Default for NearIndex {
    fn default() -> Self {
        Self { points: Pooled::new(&POINTS), x: Axis::new(), y: Axis::new() }
    }
}

impl NearIndex {
    /// Indexes `(x, y)` points, and numbers them from 0. One that is NaN or infinite has a number, but is never found.
    pub fn new(points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let mut index = Self::default();
        index.rebuild(points);
        index
    }

    /// Replaces all the points.
    pub fn rebuild(&mut self, points: impl IntoIterator<Item = (f64, f64)>) {
        self.points.list.clear();
        self.points.list.extend(points);
        self.x.rebuild(&self.points.list, |&(x, _)| x);
        self.y.rebuild(&self.points.list, |&(_, y)| y);
    }

    /// The numbers of the points in `area`, from the lowest to the highest.
    pub fn find(&self, area: Area) -> Found {
        self.find_if(area, |_, _| true)
    }

    pub(super) fn find_if(&self, area: Area, mut accept: impl FnMut(usize, (f64, f64)) -> bool) -> Found {
        let mut numbers = Pooled::new(&NUMBERS);
        let words = self.x.around(area.x, area.half_width).zip(self.y.around(area.y, area.half_height));
        for (at, (x_word, y_word)) in words.enumerate() {
            let mut word = x_word & y_word;
            while word != 0 {
                let number = at * 64 + word.trailing_zeros() as usize;
                word &= word - 1;
                let (x, y) = self.points.list[number];
                if area.contains(x, y) && accept(number, (x, y)) {
                    numbers.list.push(number);
                }
            }
        }
        Found { numbers, taken: 0 }
    }
}

#[derive(Clone)]
struct Axis {
    /// They rise. Band `k` ends just before border `k`, and the last band has no end.
    borders: Pooled<f64>,
    /// Set `k` has the points of all the bands before band `k`.
    sets: Pooled<u64>,
    words_per_set: usize,
}

impl Axis {
    fn new() -> Self {
        Self { borders: Pooled::new(&FLOATS), sets: Pooled::new(&WORDS), words_per_set: 0 }
    }

    fn rebuild(&mut self, points: &[(f64, f64)], coordinate: impl Fn(&(f64, f64)) -> f64) {
        let (borders, sets, words) = (&mut self.borders.list, &mut self.sets.list, points.len().div_ceil(64));
        // Steps of the golden ratio spread the samples evenly, and fall into step with no pattern of the points.
        let sample = |k: usize| (u64::from((k as u32).wrapping_mul(0x9E37_79B9)) * points.len() as u64) >> 32;
        let samples = (0..MAX_BORDERS.min(2 * points.len().isqrt())).map(|k| coordinate(&points[sample(k) as usize]));
        borders.clear();
        borders.extend(samples.filter(|value| value.is_finite()));
        borders.sort_unstable_by(f64::total_cmp);

        self.words_per_set = words;
        sets.clear();
        sets.resize((borders.len() + 2) * words, 0);
        for (number, value) in points.iter().map(coordinate).enumerate().filter(|(_, value)| value.is_finite()) {
            let band = borders.partition_point(|&border| border <= value);
            sets[(band + 1) * words + number / 64] |= 1 << (number % 64);
        }
        for at in words..sets.len() {
            sets[at] |= sets[at - words];
        }
    }

    /// The set of the points in the bands that come within `reach` of `centre`. Borders are tested by their distance, as
    /// [`Area::contains`] tests points, so that rounding cannot make the two disagree.
    fn around(&self, centre: f64, reach: f64) -> impl Iterator<Item = u64> {
        let first = self.borders.list.partition_point(|border| border - centre < -reach);
        let last = self.borders.list.partition_point(|border| border - centre <= reach);
        let set = |k: usize| &self.sets.list[k * self.words_per_set..][..self.words_per_set];
        set(last + 1).iter().zip(set(first)).map(|(up_to_last, before_first)| up_to_last & !before_first)
    }
}

/// The numbers of the points that [`NearIndex::find`] found.
#[derive(Clone)]
pub struct Found {
    numbers: Pooled<usize>,
    taken: usize,
}

impl Iterator for Found {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let number = *self.numbers.list.get(self.taken)?;
        self.taken += 1;
        Some(number)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.numbers.list.len() - self.taken;
        (left, Some(left))
    }
}

impl ExactSizeIterator for Found {}
