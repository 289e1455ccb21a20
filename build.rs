//! Links the program at a fixed address on Linux with glibc.
//!
//! A position-independent executable of this size takes about 70 page faults to relocate, a fifth
//! of those of a trivial run. The cost is that the program's own code is not placed at random. The
//! library and the Python module are unaffected.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let read_variable = |name: &str| std::env::var(name).unwrap_or_default();
    let is_static = read_variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if read_variable("TARGET").ends_with("-linux-gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
