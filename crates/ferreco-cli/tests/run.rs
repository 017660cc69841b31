//! What the plain binary says of things that it lacks, and its exit statuses.

mod common;

use common::ferreco;

#[test]
fn a_missing_part_comes_with_the_way_to_get_it() {
    let folder = tempfile::tempdir().unwrap();
    ferreco(&folder, "simulate pf -o . --count 2 --pileup 0".split(' ')).stdout(0);
    std::fs::write(folder.path().join("unnamed"), b"root\0\0\xf6\x1c").unwrap();
    let pf = |rest: &str| ferreco(&folder, format!("pf -g cells.parquet --preset generic {rest}").split(' '));

    for rest in ["events.root:folder/tree -o out.parquet", "unnamed -o out.parquet", "events.parquet -o out.root"] {
        assert!(pf(rest).stderr(1).contains("pip install ."), "{rest}");
    }
    assert!(pf("events.parquet -o parts --scheduler tcp://127.0.0.1:1").stderr(2).contains("pip install"));
    if !cfg!(feature = "cuda") {
        assert!(pf("events.parquet -o out.parquet --device cuda").stderr(1).contains("--features cuda"));
    }
    assert!(pf("events.parquet -o out.parquet --set max_pases=2").stderr(2).contains("did you mean `max_passes`?"));
    assert!(pf("events.parquet -o out.parquet --events 2..").stderr(2).contains("there is no event 2"));
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 3, "a failed run leaves nothing");
    assert!(pf("events.parquet -o out.parquet").stderr(0).starts_with("2 events: "));
}
