//! The library's advice, in the words of the command line.

use ferreco::Argument;

/// The keys that have an option of their own.
const OPTIONS: [(&str, &str); 9] = [
    ("preset", "--preset"),
    ("energy_unit", "--energy-unit"),
    ("noise", "--noise"),
    ("pt_min", "--pt-min"),
    ("selection", "--selection"),
    ("hits.collections", "--collections"),
    ("cells.join", "--join"),
    ("particles", "--particles"),
    ("sim_hits", "--sim-hits"),
];

/// The option that gives an argument.
pub fn spell(argument: &Argument) -> String {
    let (key, value) = match argument {
        Argument::Geometry => return "-g GEOMETRY".to_owned(),
        Argument::Force => return "--force".to_owned(),
        Argument::Key { key, value } => (key, value),
    };
    if let Some(ours) = key.strip_prefix("columns.") {
        return format!("--column {ours}={}", value.replace('"', ""));
    }
    match OPTIONS.iter().find(|(name, _)| name == key) {
        Some((_, option)) => format!("{option} {}", value.replace(['"', '[', ']', ' '], "")),
        None if value.starts_with('[') => format!("--set '{key}={value}'"),
        None => format!("--set {key}={}", value.replace('"', "")),
    }
}
