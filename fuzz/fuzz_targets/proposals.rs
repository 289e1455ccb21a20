//! Any text can be read as proposals in each concrete syntax, repaired against a grammar and mined without
//! a panic.

#![no_main]

use std::sync::{Arc, LazyLock};

use narcissus_sygus::{
    Completions, ConcreteSyntax, Domain, DomainTask, Function, Options, Posed, SExprSyntax, Source,
    parse,
};

const LISTS: &str = r#"{"examples": [{"inputs": [[1, 2]], "output": [2, 1]}]}"#;
const GRIDS: &str = r#"{"train": [{"input": [[1]], "output": [[2]]}], "test": [{"input": [[1]]}]}"#;

static LANGUAGES: LazyLock<Vec<(Arc<dyn ConcreteSyntax>, Function)>> = LazyLock::new(|| {
    let sygus = |text| {
        let function =
            parse(text).expect("the sample is well formed")[0].problem.functions[0].clone();
        (Arc::new(SExprSyntax::default()) as _, function)
    };
    let domain = |domain: Domain, text: &str| {
        let source = Source { name: "task".into(), text: text.into() };
        let task = DomainTask::read(domain, &source, None).expect("the task is well formed");
        (domain.concrete_syntax(), task.problem().functions[0].clone())
    };
    vec![
        sygus(include_str!("../../sygus-benchmarks/strings/initials.sl")),
        sygus(include_str!("../../sygus-benchmarks/bit-vectors/gray-code.sl")),
        domain(Domain::Deepcoder, LISTS),
        domain(Domain::Arga, GRIDS),
        domain(Domain::Arc, GRIDS),
    ]
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = &*String::from_utf8_lossy(bytes);
    let (syntax, function) = &LANGUAGES[bytes.len() % LANGUAGES.len()];
    let mut guidance = Options::default().guidance;
    match Completions::parse(text).and_then(|completions| completions.parse_proposals(&**syntax)) {
        Ok(proposals) => guidance.proposals = proposals.into(),
        Err(error) => return drop(error.render("input", text)),
    }
    guidance.build_model(function);
});
