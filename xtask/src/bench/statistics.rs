//! Medians, spreads and means, and how they are written.

/// The value with `fraction` of the others below it, interpolated between neighbours.
pub fn quantile(values: &[f64], fraction: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let position = fraction * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    if below == above { below } else { below + (above - below) * position.fract() }
}

pub fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

/// The median, ± half the range of the middle half.
pub fn summary(values: &[f64]) -> String {
    let [low, median, high] = [0.25, 0.5, 0.75].map(|fraction| quantile(values, fraction));
    format!("{} ±{:.0}%", three_digits(median), 100.0 * (high - low) / 2.0 / median)
}

/// The median and the range of some microseconds.
pub fn range(values: &[f64]) -> String {
    let [least, median, most] = [0.0, 0.5, 1.0].map(|fraction| quantile(values, fraction));
    format!("median {median:.3} µs, from {least:.3} to {most:.3}")
}

pub fn three_digits(value: f64) -> String {
    let decimals = [1.0, 10.0, 100.0].iter().filter(|&&bound| value < bound).count();
    format!("{value:.decimals$}")
}
