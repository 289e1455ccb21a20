//! Microbenchmarks of the core kernels: `cargo bench --features kernel-benchmarks`.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use narcissus_sygus::kernels::{
    Bank, CostModel, Goal, InputTable, Kernel, LookupDeducer, PredicateSet, Registers,
    Specification, Unifier, Work, WorkBudget,
};
use narcissus_sygus::{Context, Example, Function, Op, parse};

const STRING_PROBLEM: &str = include_str!("../sygus-benchmarks/strings/file-name.sl");
const INTEGER_PROBLEM: &str = include_str!("../sygus-benchmarks/integers/shipping-cost.sl");
const BIT_VECTOR_PROBLEM: &str =
    include_str!("../sygus-benchmarks/bit-vectors/obfuscated-product.sl");
const CONDITIONAL_PROBLEM: &str = include_str!("../sygus-benchmarks/bit-vectors/collatz-step.sl");
const ENUMERATION_WORK: Work = 30_000_000;

fn parse_task(source: &str) -> (Function, Vec<Example>) {
    let mut problem = parse(source).unwrap().remove(0).problem;
    let Specification::Examples(mut examples) = problem.classify_specification() else {
        panic!("not examples")
    };
    (problem.functions.remove(0), examples.remove(0))
}

fn build_bank(function: &Function, examples: &[Example], work: Work, context: &Context) -> Bank {
    let table =
        InputTable::new(&function.params, examples.iter().map(|example| &example.inputs[..]));
    let mut bank = Bank::new(CostModel::by_size(function.grammar.clone()), table, &[]);
    WorkBudget::new(context).run_with_limit(work, |budget| bank.enumerate_terms(budget));
    bank
}

fn bench_parsing(criterion: &mut Criterion) {
    let (head, examples) =
        CONDITIONAL_PROBLEM.split_at(CONDITIONAL_PROBLEM.find("(constraint").unwrap());
    let source =
        format!("{head}{}(check-synth)", examples.replace("(check-synth)", "").repeat(400));
    let mut group = criterion.benchmark_group("parsing");
    group.throughput(Throughput::Bytes(source.len() as u64));
    group.bench_function("examples", |bencher| bencher.iter(|| parse(&source).unwrap()));
}

/// Evaluates one rule over a batch of terms from the bank; a throughput element is one value.
fn bench_evaluation(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("evaluation");
    for (source, op) in [
        (BIT_VECTOR_PROBLEM, Op::BvMul),
        (INTEGER_PROBLEM, Op::Add),
        (STRING_PROBLEM, Op::StrConcat),
    ] {
        let (function, examples) = parse_task(source);
        let bank = build_bank(&function, &examples, 1_000_000, &Context::default());
        let (grammar, term_table, mut interner) =
            (bank.grammar(), bank.term_table(bank.grammar().start()), bank.interner().clone());
        let rule = &grammar[grammar.find_operator_rule(grammar.start(), op).unwrap()];
        let kernel = Kernel::compile(rule.template().unwrap(), &mut interner).unwrap();
        let operands = [term_table.outputs_in_range(0..64), term_table.outputs_in_range(64..128)];
        let (mut out, mut registers) = (vec![0; operands[0].len()], Registers::default());
        group.throughput(Throughput::Elements(out.len() as u64));
        group.bench_function(op.name(), |bencher| {
            bencher
                .iter(|| kernel.run(black_box(&operands), &mut out, &mut interner, &mut registers))
        });
    }
}

/// Enumeration from an empty bank; an element is one candidate term.
fn bench_enumeration(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("banking");
    group.sample_size(10);
    for (name, source) in [
        ("bit-vectors", BIT_VECTOR_PROBLEM),
        ("integers", INTEGER_PROBLEM),
        ("strings", STRING_PROBLEM),
    ] {
        let ((function, examples), context) = (parse_task(source), Context::default());
        let bytes =
            build_bank(&function, &examples, ENUMERATION_WORK, &context).memory_bytes() as u64;
        let count = |counter: &std::sync::atomic::AtomicU64| {
            counter.load(std::sync::atomic::Ordering::Relaxed)
        };
        println!(
            "{name}: {} bytes for each banked term on {} examples",
            bytes / count(&context.stats.banked),
            examples.len()
        );
        group.throughput(Throughput::Elements(count(&context.stats.programs)));
        group.bench_function(name, |bencher| {
            bencher.iter(|| build_bank(&function, &examples, ENUMERATION_WORK, &context))
        });
    }
}

fn bench_tree_learning(criterion: &mut Criterion) {
    let ((function, examples), context) = (parse_task(CONDITIONAL_PROBLEM), Context::default());
    let mut bank = build_bank(&function, &examples, 3_000_000, &context);
    let outputs = examples
        .iter()
        .map(|example| bank.interner_mut().encode(function.sort, &example.output))
        .collect();
    let goal = Goal::exact(function.grammar.start(), outputs);
    criterion.bench_function("tree learning", |bencher| {
        bencher.iter(|| {
            let mut unifier = Unifier::new(&bank, &goal).unwrap();
            unifier
                .solve_goal(
                    &mut bank,
                    &mut PredicateSet::default(),
                    &mut LookupDeducer,
                    8,
                    &mut WorkBudget::new(&context),
                )
                .unwrap()
        });
    });
}

criterion_group!(kernels, bench_parsing, bench_evaluation, bench_enumeration, bench_tree_learning);
criterion_main!(kernels);
