fn main() {
    // The threads that ran `wait` belong to Deno and run this library's destructors when they end, so it must stay loaded.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
}
