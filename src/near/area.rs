/// A part of the plane to search. Its edge belongs to it. One with a NaN or a negative size holds nothing.
#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub(super) x: f64,
    pub(super) y: f64,
    pub(super) half_width: f64,
    pub(super) half_height: f64,
    /// Infinite for a rectangle.
    radius: f64,
}

impl Area {
    /// All that is at most `radius` from (`x`, `y`) in a straight line.
    pub fn circle(x: f64, y: f64, radius: f64) -> Self {
        Self { x, y, half_width: radius, half_height: radius, radius }
    }

    /// All that is at most `half_width` to either side of (`x`, `y`), and at most `half_height` above or below it.
    pub fn rect(x: f64, y: f64, half_width: f64, half_height: f64) -> Self {
        Self { x, y, half_width, half_height, radius: f64::INFINITY }
    }

    /// Whether the point is in the area.
    #[inline]
    pub fn contains(&self, x: f64, y: f64) -> bool {
        let (dx, dy) = (x - self.x, y - self.y);
        (dx.abs() <= self.half_width)
            & (dy.abs() <= self.half_height)
            & (dx * dx + dy * dy <= self.radius * self.radius)
    }

    /// A margin that is negative or NaN counts as none.
    pub(super) fn widened(self, margin: f64) -> Self {
        let margin = margin.max(0.0);
        let (half_width, half_height) = (self.half_width + margin, self.half_height + margin);
        Self { half_width, half_height, radius: self.radius + margin, ..self }
    }
}
