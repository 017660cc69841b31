//! What only the stand-in for CUDA's driver can show: small cards, old cards, and the calls that the driver gets.

use std::path::Path;

use crate::folder_of;
use crate::gpu::outcome;

/// Each algorithm's folder, a file of events, and its other options.
const CALLS: [[&str; 4]; 3] = [
    ["pf", "pf", "events.parquet", "-g cells.parquet --preset hcal-2023"],
    ["topo", "topo", "events.parquet", "-g cells.parquet --preset atlas-offline --noise noise_mu60"],
    ["tracks", "built-in", "events.parquet", "-g sensors.parquet"],
];

/// One of the calls, with its input so many times over.
fn run(call: usize, copies: usize, more: &str, device: &str, variables: &[(&str, &str)]) -> Result<String, String> {
    let [algorithm, group, events, options] = CALLS[call];
    let call = format!("{algorithm} {} {options} {more}", [events].repeat(copies).join(" "));
    outcome(&folder_of(group), &call, device, &[&[("STANDIN_MEGABYTES", "80000")], variables].concat())
}

/// The driver's calls in a run on one thread, each with the bytes of device memory that were then in use.
fn trace(call: usize, copies: usize, variables: &[(&str, &str)]) -> Vec<(String, u64)> {
    let file = tempfile::NamedTempFile::new().unwrap();
    run(call, copies, "--threads 1", "cuda", &[&[("STANDIN_TRACE", text(file.path()))], variables].concat()).unwrap();
    let lines = std::fs::read_to_string(file.path()).unwrap();
    let calls = lines.lines().map(|line| Vec::from_iter(line.split('\t'))).filter(|fields| fields[0] != "kernel");
    calls.map(|fields| (fields[0].to_owned(), fields[4].parse().unwrap())).collect()
}

fn count(trace: &[(String, u64)], call: &str) -> usize {
    trace.iter().filter(|(name, _)| name.starts_with(call)).count()
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

#[test]
#[ignore = "needs tools/cuda-stand-in/run"]
fn any_card_that_holds_one_event_gives_the_same_bits() {
    for call in 0..CALLS.len() {
        let one_by_one = trace(call, 1, &[("FERRECO_GPU_BATCH", "1"), ("FERRECO_CUDA_NO_ARENA", "1")]);
        let least = one_by_one.iter().map(|&(_, used)| used).max().unwrap();
        let on_card = |bytes: u64, more: &str, batch: &str| {
            let megabytes = (bytes as f64 / f64::from(1 << 20)).to_string();
            run(call, 4, more, "cuda", &[("STANDIN_MEGABYTES", &megabytes), ("FERRECO_GPU_BATCH", batch)])
        };
        let want = run(call, 4, "", "cpu", &[]).unwrap();
        assert_eq!(on_card(least, "--threads 4", "2").unwrap(), want);
        assert_eq!(on_card(6 * least, "--threads 4", "1").unwrap(), want);
        // The file of `pf` has one event, which cannot do with less.
        for threads in ["--threads 1", "--threads 4"].into_iter().filter(|_| call == 0) {
            assert!(on_card(least - 8, threads, "2").unwrap_err().contains("does not fit the GPU's memory"));
        }
    }
}

#[test]
#[ignore = "needs tools/cuda-stand-in/run"]
fn files_share_a_batch_and_a_steady_batch_allocates_nothing() {
    let [one, three] = [1, 3].map(|copies| count(&trace(0, copies, &[]), "cuMemcpyHtoD"));
    assert_eq!(one, three);
    let [three, five] = [3, 5].map(|copies| trace(0, copies, &[("FERRECO_GPU_BATCH", "1")]));
    assert!(count(&three, "cuLaunchKernel") < count(&five, "cuLaunchKernel"));
    assert_eq!(count(&three, "cuMemAlloc"), count(&five, "cuMemAlloc"));
}

#[test]
#[ignore = "needs tools/cuda-stand-in/run"]
fn an_unsuitable_card_or_driver_is_told_what_is_needed() {
    let cases = [
        (("STANDIN_SM", "61"), "compute capability 6.1, and 7.0 or more is needed"),
        (("STANDIN_SM", "70"), "so an older one is needed: `pip install nvidia-cuda-nvrtc-cu12`"),
        (("STANDIN_SM", "200"), "of compute capability 20.0, so a newer one is needed"),
        (("STANDIN_DRIVER", "11080"), "is for CUDA 11.8, and one for CUDA 12.0 (release 525) or later is needed"),
        (("STANDIN_DRIVER", "12040"), "a driver for CUDA 13 or an older NVRTC is needed"),
        (("FERRECO_NVRTC", "absent/libnvrtc.so"), "FERRECO_NVRTC is \"absent/libnvrtc.so\", which cannot be loaded"),
    ];
    for (variable, message) in cases {
        let refusal = run(0, 1, "", "cuda", &[variable]).unwrap_err();
        assert!(refusal.contains(message), "{refusal}");
    }
}

#[test]
#[ignore = "needs tools/cuda-stand-in/run"]
fn kernels_are_compiled_once_unless_their_entries_are_damaged() {
    let want = run(0, 1, "", "cpu", &[]);
    let scratch = tempfile::tempdir().unwrap();
    let entries = || {
        let files = scratch.path().join("ferreco/cuda").read_dir().unwrap().map(|file| file.unwrap().path());
        std::collections::BTreeMap::from_iter(files.map(|path| (path.clone(), std::fs::read(path).unwrap())))
    };
    let cache = ("XDG_CACHE_HOME", text(scratch.path()));
    assert_eq!(run(0, 1, "", "cuda", &[cache]), want);
    let whole = entries();

    // The stand-in for the compiler makes this folder as soon as it is given a source.
    let compiled = scratch.path().join("compiled");
    assert_eq!(run(0, 1, "", "cuda", &[cache, ("STANDIN_CACHE", text(&compiled))]), want);
    assert!(!compiled.exists());

    for (path, bytes) in whole.iter().step_by(2) {
        std::fs::write(path, &bytes[..bytes.len() - 1]).unwrap();
    }
    assert_eq!(run(0, 1, "", "cuda", &[cache]), want);
    assert!(entries() == whole);

    let file = whole.keys().next().unwrap();
    assert_eq!(run(0, 1, "", "cuda", &[("XDG_CACHE_HOME", text(file))]), want);
}
