//! `ferreco show`: what a page holds. `scripts/test-pages` tries it in a browser.

mod common;

use common::ferreco;
use ferreco::Table;
use ferreco_inspect::show::page;
use ferreco_io::metadata::LENGTH_UNIT_KEY;
use ferreco_io::{Nesting, Output};
use serde_json::{Value, json};

fn contents(page: &str) -> Value {
    let data = page.split_once(r#"type="application/json">"#).unwrap().1.split_once("</script>").unwrap().0;
    serde_json::from_str(data).unwrap()
}

#[test]
fn text_stays_text_and_hits_can_bring_their_positions() {
    const TEXT: &str = "</script><!--<script>{data}";
    let (mut hits, mut clusters) = (Output::default(), Output::default());
    for (name, values) in [("energy", [5.0f32, 7.0]), ("x", [3.0, 0.0]), ("y", [4.0, 2.0]), ("z", [0.0, 1.5])] {
        hits.add(name, Nesting::new(vec![0, 2]).of(values.to_vec()));
    }
    clusters.add("cells", Nesting::new(vec![0, 1]).nest(vec![0, 1]).of(vec![1u32]));
    clusters.add(TEXT, Nesting::new(vec![0, 1]).of(vec![0.1f32]));
    let [hits, clusters] = [hits, clusters].map(|output| Table::from(output.into_batch()));
    let page = page(TEXT, &clusters, &hits, 0, None).unwrap();
    assert_eq!((page.matches("</script>").count(), page.contains("http:"), page.contains("https:")), (2, false, false));
    let contents = contents(&page);
    assert_eq!(contents["title"], TEXT);
    assert_eq!(contents["numbers"], json!([{"name": TEXT, "meaning": "", "values": ["0.1"]}]));
    assert_eq!(contents["calorimeter"]["radius"], json!([5.0, 2.0]));
    assert_eq!(contents["calorimeter"]["eta"].to_string(), "[0.0,0.6931]");
    assert_eq!(contents["calorimeter"]["clusters"], json!([{"energy": 7.0, "hits": [1], "shares": [1.0]}]));
}

#[test]
fn a_result_of_some_events_is_shown_with_the_right_one() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &str| ferreco(&folder, arguments.split(' '));
    run("simulate pf -o . --count 4 --pileup 0").stderr(0);
    run("simulate pf -o other --count 4 --pileup 0 --seed 2").stderr(0);
    run("pf events.parquet -g cells.parquet --preset generic -o some.parquet --events 2..4").stderr(0);
    let show = |options: &str| run(&format!("show some.parquet -g cells.parquet -o page.html {options}"));
    show("--input events.parquet --event 1").stderr(2);
    show("--input other/events.parquet").stderr(1);
    show("--input events.parquet --event 3").stderr(0);
    show("--input events.parquet").stderr(1);

    let contents = contents(&std::fs::read_to_string(folder.path().join("page.html")).unwrap());
    let (scene, numbers) = (&contents["calorimeter"], contents["numbers"].as_array().unwrap());
    let [hits, shares] = ["hits", "shares"].map(|key| scene["clusters"][0][key].as_array().unwrap());
    let energy_of = |hit: &Value| scene["energy"][hit.as_u64().unwrap() as usize].as_f64().unwrap();
    let sum: f64 = hits.iter().zip(shares).map(|(hit, share)| energy_of(hit) * share.as_f64().unwrap()).sum();
    let stated = numbers.iter().find(|column| column["name"] == "energy").unwrap()["values"][0].as_str().unwrap();
    assert!((sum / stated.parse::<f64>().unwrap() - 1.0).abs() < 1e-4, "{sum} is not {stated}");
    assert_eq!(contents["title"], "some.parquet, event 3");
}

/// A table of one event, which records its unit of length.
fn table_in(unit: &str, output: Output) -> Table {
    let mut batch = output.into_batch();
    batch.schema_metadata_mut().insert(LENGTH_UNIT_KEY.to_owned(), unit.to_owned());
    batch.into()
}

#[test]
fn a_seed_shows_its_pixel_hits_and_a_vertex_is_drawn_in_the_unit_of_the_hits() {
    let (mut events, mut tracks) = (Output::default(), Output::default());
    let one = || Nesting::new(vec![0, 1]);
    for (axis, length) in [("x", 3.0f32), ("y", 4.0), ("z", 5.0)] {
        events.add(&format!("ph2_{axis}"), one().of(vec![10.0 * length]));
        events.add(&format!("pix_{axis}"), Nesting::new(vec![0, 2]).of(vec![0.0, length]));
        events.add(&format!("see_stateTrajGlb{}", axis.to_uppercase()), one().of(vec![2.0 * length]));
        tracks.add(&format!("vertex_{axis}"), one().of(vec![10.0 * length]));
    }
    // The seed's second hit is in the outer tracker.
    events.add("see_hitIdx", one().nest(vec![0, 2]).of(vec![1, 0]));
    events.add("see_hitType", one().nest(vec![0, 2]).of(vec![0, 4]));
    tracks.add("vertex_cov_zz", one().of(vec![1.0f32]));
    tracks.add("type", one().wrap(std::sync::Arc::new(ferreco::arrow_array::StringArray::from(vec!["pLS"]))));
    tracks.add("seed", one().of(vec![0]));
    tracks.add("hits", one().nest(vec![0, 0]).of(Vec::<u32>::new()));
    let contents = contents(&page("", &table_in("mm", tracks), &table_in("cm", events), 0, None).unwrap());

    let track = json!({"kind": "pLS", "pixel_hits": [1], "seed": [[3.0, 4.0, 5.0]], "hits": []});
    assert_eq!(contents["tracker"]["tracks"], json!([track]));
    assert_eq!(contents["tracker"]["vertices"], json!([[3.0, 4.0, 5.0]]));
    assert_eq!(contents["vertex_numbers"][0]["values"], json!(["30"]));
    assert_eq!([&contents["units"]["vertex_x"], &contents["units"]["vertex_cov_zz"]], ["mm", "mm²"]);
}
