//! Line charts as inline SVG.

use maud::{Markup, html};

use super::units::count;

const WIDTH: f64 = 520.0;
const HEIGHT: f64 = 230.0;
const LEFT: f64 = 56.0;
const RIGHT: f64 = WIDTH - 22.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = HEIGHT - 40.0;
/// A longer line is drawn by its peaks.
const MAX_POINTS: usize = 600;
/// A line with no more points than this marks each.
const MAX_DOTS: usize = 24;

pub type Point = (f64, f64);

#[derive(Default)]
pub struct Chart<'a> {
    pub title: &'a str,
    pub unit: &'a str,
    pub x_title: &'a str,
    /// Names for x = 0, 1, 2…, in place of numbers.
    pub x_names: &'a [&'a str],
    pub lines: Vec<(&'a str, Vec<Point>)>,
    pub goal: Option<f64>,
    /// The stretch of x that was measured.
    pub band: Option<(f64, f64)>,
}

/// From 0 to a round number.
struct Axis {
    step: f64,
    steps: usize,
}

impl Axis {
    fn up_to(values: impl Iterator<Item = f64>) -> Self {
        let max = Some(values.fold(0.0, f64::max)).filter(|&max| max > 0.0).unwrap_or(1.0).max(0.01);
        let power = 10_f64.powf((max / 5.0).log10().floor());
        let step = [1.0, 2.0, 5.0].map(|digit| digit * power).into_iter().find(|step| max / step <= 5.0);
        let step = step.unwrap_or(10.0 * power);
        Self { step, steps: (max / step).ceil() as usize }
    }

    fn place(&self, value: f64, from: f64, to: f64) -> f64 {
        ((from + (to - from) * value / (self.step * self.steps as f64)) * 10.0).round() / 10.0
    }

    fn marks(&self) -> impl Iterator<Item = (f64, String)> {
        let label = |value: f64| if self.step < 1.0 { ((value * 1e3).round() / 1e3).to_string() } else { count(value) };
        (0..=self.steps).map(|index| index as f64 * self.step).map(move |value| (value, label(value)))
    }
}

impl Chart<'_> {
    /// Nothing, if there is nothing to draw.
    pub fn draw(mut self) -> Markup {
        self.lines.retain(|(_, points)| !points.is_empty());
        let points = || self.lines.iter().flat_map(|(_, points)| points);
        let across = match self.x_names.len() {
            0 => Axis::up_to(points().map(|point| point.0)),
            names => Axis { step: 1.0, steps: names - 1 },
        };
        let up = Axis::up_to(points().map(|point| point.1).chain(self.goal));
        let (x, y) = (|value| across.place(value, LEFT, RIGHT), |value| up.place(value, BOTTOM, TOP));
        let path = |points| peaks(points).map(|(a, b)| format!("{},{} ", x(a), y(b))).collect::<String>();
        html! {
            @if !self.lines.is_empty() {
                figure {
                    figcaption {
                        b { (self.title) " " small { (self.unit) } }
                        @for (index, (name, _)) in self.lines.iter().enumerate() { span.key.{ "c" (index) } { (name) } }
                        @if self.goal.is_some() { span.key.goal { "goal" } }
                    }
                    svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(self.title) {
                        @if let Some((from, to)) = self.band {
                            rect.band x=(x(from)) y=(TOP) width=(x(to) - x(from)) height=(BOTTOM - TOP) {}
                        }
                        @for (value, label) in up.marks() {
                            line.grid x1=(LEFT) x2=(RIGHT) y1=(y(value)) y2=(y(value)) {}
                            text x=(LEFT - 8.0) y=(y(value) + 4.0) text-anchor="end" { (label) }
                        }
                        @for (index, (value, label)) in across.marks().enumerate() {
                            text x=(x(value)) y=(BOTTOM + 18.0) text-anchor="middle" {
                                (self.x_names.get(index).copied().unwrap_or(&label))
                            }
                        }
                        text x=((LEFT + RIGHT) / 2.0) y=(HEIGHT - 4.0) text-anchor="middle" { (self.x_title) }
                        @if let Some(goal) = self.goal { line.goal x1=(LEFT) x2=(RIGHT) y1=(y(goal)) y2=(y(goal)) {} }
                        @for (index, (name, points)) in self.lines.iter().enumerate() {
                            g.{ "c" (index) } {
                                polyline points=(path(points)) {}
                                @for &(a, b) in points.iter().filter(|_| points.len() <= MAX_DOTS) {
                                    circle cx=(x(a)) cy=(y(b)) r="3" { title { (name) ": " (super::figure(b)) } }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn peaks(points: &[Point]) -> impl Iterator<Item = Point> {
    let stretches = points.chunks(points.len().div_ceil(MAX_POINTS));
    stretches.filter_map(|stretch| stretch.iter().copied().max_by(|a, b| a.1.total_cmp(&b.1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn axes_end_on_round_numbers() {
        let labels = |max: f64| Axis::up_to([max].into_iter()).marks().map(|mark| mark.1).collect::<Vec<_>>().join(" ");
        assert_eq!(labels(0.0), "0 0.2 0.4 0.6 0.8 1");
        assert_eq!(labels(0.27), "0 0.1 0.2 0.3");
        assert_eq!(labels(100.0), "0 20 40 60 80 100");
        assert_eq!(labels(5_200.0), "0 2,000 4,000 6,000");
    }

    #[test]
    fn a_long_line_keeps_its_spike() {
        let points: Vec<Point> = (0..86_400).map(|s| (s.into(), if s == 777 { 9.0 } else { 1.0 })).collect();
        assert!(peaks(&points).count() <= MAX_POINTS && peaks(&points).any(|point| point == (777.0, 9.0)));
    }
}
