fn main() {
    // `include_dir!` cannot tell cargo what it read.
    for folder in ["queries", "skills", "templates"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
