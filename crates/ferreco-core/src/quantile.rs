//! Quantiles that are one of the values, for checks that a few strays must not sway.

/// The value that so many `quarters` of the others are below, from 0 to 3.
pub fn quartile<T: Copy + Into<f64>>(values: impl IntoIterator<Item = T>, quarters: usize) -> Option<T> {
    let mut values = Vec::from_iter(values);
    let place = quarters * values.len() / 4;
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(place, |&a, &b| a.into().total_cmp(&b.into())).1)
}

/// The median, or the upper of the two middle values.
pub fn median<T: Copy + Into<f64>>(values: impl IntoIterator<Item = T>) -> Option<T> {
    quartile(values, 2)
}
