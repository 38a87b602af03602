//! Draws the results as SVG: the ratios by family, and time against size for each MPI.

use std::ops::Range;

use super::mpi::Mpi;
use super::results::{Line, Mean};
use super::rows::size;

const WIDTH: f64 = 760.0;
const MARGIN: f64 = 40.0;
const LINE_HEIGHT: f64 = 22.0;

/// Fewer sizes than this make no curve.
const LEAST_SIZES: usize = 4;

/// Told apart by people who confuse red and green. Verbatim's is the first.
const COLOURS: [&str; 5] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"];
const GRID: &str = "#ddd";

/// Each file's name and contents.
pub fn draw(lines: &[Line<'_>]) -> Vec<(String, String)> {
    let means: Vec<_> = Mean::headline(lines).into_iter().chain(Mean::families(lines)).collect();
    let ratios = (!means.is_empty()).then(|| ("ratios.svg".to_owned(), ratios(&means)));
    let series =
        lines.chunk_by(|a, b| (a.row.stage, a.row.pattern) == (b.row.stage, b.row.pattern));
    let curves = series.filter(|lines| lines.len() >= LEAST_SIZES).map(|lines| {
        let row = lines[0].row;
        (format!("{}-{}.svg", row.stage.label(), row.pattern), curves(lines))
    });
    ratios.into_iter().chain(curves).collect()
}

/// A line for each family, with a dot for each row and a bar at their mean.
fn ratios(means: &[Mean]) -> String {
    const NAMES_WIDTH: f64 = 230.0;
    let bottom = MARGIN + LINE_HEIGHT * means.len() as f64;
    let title = "Verbatim over the best peer of each row, and the mean: left of 1 is better";
    let mut svg = Svg::new(bottom + MARGIN, title);
    let x = Axis { values: 1.0 / 32.0..4.0, pixels: NAMES_WIDTH..WIDTH - MARGIN };
    for tick in [0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0] {
        let colour = if tick == 1.0 { "black" } else { GRID };
        svg.path(&[(x.at(tick), MARGIN), (x.at(tick), bottom)], colour, 1.0);
        svg.text((x.at(tick), bottom + LINE_HEIGHT / 2.0), "middle", &tick.to_string());
    }
    for (index, mean) in means.iter().enumerate() {
        let y = MARGIN + LINE_HEIGHT * (index as f64 + 0.5);
        svg.text((NAMES_WIDTH - 55.0, y), "end", mean.name);
        svg.text((NAMES_WIDTH - 15.0, y), "end", &format!("{:.2}", mean.value));
        for &ratio in &mean.ratios {
            svg.dot((x.at(ratio), y), COLOURS[usize::from(ratio > 1.0)]);
        }
        svg.path(&[(x.at(mean.value), y - 8.0), (x.at(mean.value), y + 8.0)], "black", 3.0);
    }
    svg.finish()
}

fn curves(lines: &[Line<'_>]) -> String {
    const HEIGHT: f64 = 440.0;
    let (first, last) = (lines[0].row, lines[lines.len() - 1].row);
    let title = format!("{}:{}, in microseconds", first.stage.label(), first.pattern);
    let mut svg = Svg::new(HEIGHT, &title);
    let times = lines.iter().flat_map(|line| &line.cells).map(|cell| cell.median.log10());
    let times = times.filter(|time| time.is_finite());
    let lowest = times.clone().reduce(f64::min).unwrap_or(0.0).floor() as i32;
    let highest = times.reduce(f64::max).unwrap_or(0.0).floor() as i32 + 1;
    let sizes = first.bytes as f64..last.bytes as f64;
    let x = Axis { values: sizes, pixels: 2.0 * MARGIN..WIDTH - MARGIN };
    let y =
        Axis { values: 10f64.powi(lowest)..10f64.powi(highest), pixels: HEIGHT - MARGIN..MARGIN };

    for time in (lowest..=highest).map(|power| 10f64.powi(power)) {
        svg.path(&[(x.pixels.start, y.at(time)), (x.pixels.end, y.at(time))], GRID, 1.0);
        svg.text((x.pixels.start - 8.0, y.at(time)), "end", &time.to_string());
    }
    for power in (first.bytes.ilog2()..=last.bytes.ilog2()).step_by(2) {
        let place = (x.at(f64::from(1 << power)), y.pixels.start + LINE_HEIGHT / 2.0);
        svg.text(place, "middle", &size(1 << power));
    }
    let mpis = Mpi::all().filter(|mpi| !matches!(mpi, Mpi::AbiOf(_))).zip(COLOURS);
    let present = mpis.filter(|(mpi, _)| lines[0].cell(*mpi).is_some());
    for (index, (mpi, colour)) in present.enumerate() {
        let point = |line: &Line<'_>| {
            let time = line.cell(mpi).map(|cell| cell.median).filter(|time| time.is_finite())?;
            Some((x.at(line.row.bytes as f64), y.at(time)))
        };
        let width = if mpi.is_ours() { 3.0 } else { 1.5 };
        svg.path(&Vec::from_iter(lines.iter().filter_map(point)), colour, width);
        let (left, key) = (x.pixels.start + 10.0, MARGIN + LINE_HEIGHT * (index as f64 + 0.5));
        svg.path(&[(left, key), (left + 24.0, key)], colour, width);
        svg.text((left + 30.0, key), "start", mpi.name());
    }
    svg.finish()
}

/// A logarithmic scale. What lies beyond it is drawn at its end.
struct Axis {
    values: Range<f64>,
    pixels: Range<f64>,
}

impl Axis {
    fn at(&self, value: f64) -> f64 {
        let fraction = (value / self.values.start).log(self.values.end / self.values.start);
        self.pixels.start + fraction.clamp(0.0, 1.0) * (self.pixels.end - self.pixels.start)
    }
}

type Point = (f64, f64);

/// Its texts are the benchmark's own names, which need no escaping.
struct Svg(Vec<String>);

impl Svg {
    fn new(height: f64, title: &str) -> Svg {
        let size = format!(r#"width="{WIDTH}" height="{height}""#);
        let font = r#"font-family="sans-serif" font-size="13""#;
        let mut svg = Svg(vec![
            format!(r#"<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>"#),
            format!(r#"<rect {size} fill="white"/>"#),
        ]);
        svg.text((WIDTH / 2.0, MARGIN / 2.0), "middle", title);
        svg
    }

    fn text(&mut self, (x, y): Point, anchor: &str, text: &str) {
        let place = format!(r#"x="{x:.0}" y="{y:.0}" dy="4" text-anchor="{anchor}""#);
        self.0.push(format!("<text {place}>{text}</text>"));
    }

    fn dot(&mut self, (x, y): Point, colour: &str) {
        let fill = format!(r#"fill="{colour}" fill-opacity="0.5""#);
        self.0.push(format!(r#"<circle cx="{x:.0}" cy="{y:.0}" r="4" {fill}/>"#));
    }

    fn path(&mut self, points: &[Point], colour: &str, width: f64) {
        let points = Vec::from_iter(points.iter().map(|(x, y)| format!("{x:.0},{y:.0}"))).join(" ");
        let stroke = format!(r#"fill="none" stroke="{colour}" stroke-width="{width}""#);
        self.0.push(format!(r#"<polyline points="{points}" {stroke}/>"#));
    }

    fn finish(self) -> String {
        self.0.join("\n") + "\n</svg>\n"
    }
}
