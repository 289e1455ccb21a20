//! Any text is refused with a located error, or else parses, converts, and serves as a response
//! without a panic.

#![no_main]

use narcissus_sygus::{Posed, Version, convert_version, parse};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = &*String::from_utf8_lossy(bytes);
    let queries = match parse(text) {
        Ok(queries) => queries,
        Err(error) => return drop(error.render("input", text)),
    };
    if let Some(query) = queries.last() {
        query.problem.classify_specification();
        query.read_response(text).ok();
    }
    let conversions = [Version::One, Version::Two].map(|version| convert_version(text, version));
    for converted in conversions.into_iter().flatten() {
        let reparsed = parse(&converted)
            .unwrap_or_else(|error| panic!("{}", error.render("converted", &converted)));
        assert_eq!(reparsed.len(), queries.len());
    }
});
