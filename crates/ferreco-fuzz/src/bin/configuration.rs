//! Any text as a configuration, and any values for its real keys.

#![no_main]

use std::sync::LazyLock;

use ferreco::Settings;
use ferreco_fuzz::{SAMPLES, try_event};
use toml::Value;

/// Each sample's keys, with their values.
static KEYS: LazyLock<Vec<Vec<(String, Value)>>> = LazyLock::new(|| {
    fn leaves(key: String, value: Value) -> Vec<(String, Value)> {
        let Value::Table(table) = value else { return vec![(key[1..].to_owned(), value)] };
        table.into_iter().flat_map(|(name, value)| leaves(format!("{key}.{name}"), value)).collect()
    }
    let configs = SAMPLES.iter().map(|sample| sample.build(&sample.geometry, Settings::default()).unwrap());
    configs.map(|built| leaves(String::new(), Value::Table(built.description().config.parse().unwrap()))).collect()
});

/// A value of the same shape, made of these bits.
fn like(value: &Value, bits: u32) -> Value {
    match value {
        Value::Boolean(truth) => (!truth).into(),
        Value::Integer(_) => i64::from(bits as i32).into(),
        Value::Float(_) => f32::from_bits(bits).into(),
        Value::Array(items) => {
            Value::Array(items.iter().take(bits as usize >> 28).map(|item| like(item, bits & 0xfff)).collect())
        }
        other => other.clone(),
    }
}

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<(u8, u32)>, &str)| {
    let (choice, changes, text) = input;
    let (sample, keys) = (&SAMPLES[usize::from(choice) % SAMPLES.len()], &KEYS[usize::from(choice) % SAMPLES.len()]);
    let settings = changes.into_iter().fold(Settings::parse(text).unwrap_or_default(), |settings, (key, bits)| {
        let (key, value) = &keys[usize::from(key) % keys.len()];
        settings.with(key, like(value, bits))
    });
    if let Ok(algorithm) = sample.build(&sample.geometry, settings) {
        try_event(&*algorithm, &sample.event);
    }
});
