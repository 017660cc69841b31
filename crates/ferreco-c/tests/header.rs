//! The committed header is what cbindgen makes of the source.

use std::path::Path;

#[test]
fn the_header_is_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_root_or_default(folder);
    let bindings = cbindgen::Builder::new().with_config(config).with_src(folder.join("src/lib.rs")).generate().unwrap();
    let changed = bindings.write_to_file(folder.join("include/ferreco.h"));
    assert!(!changed, "include/ferreco.h was out of date, and has been written again");
}
