//! Gives the library its soname. Only a release with a new first number may break programs that are already linked.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libferreco.so.{}", env!("CARGO_PKG_VERSION_MAJOR"));
    }
}
