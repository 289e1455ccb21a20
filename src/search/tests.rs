//! Common functions with no grammar: a solution synthesized from a few examples must also satisfy
//! many held-out ones.

use pretty_assertions::assert_eq;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::problem::{Example, Problem};
use crate::search::Outcome;
use crate::solve::{Control, Options};
use crate::theory::{Bits, Value};
use crate::{solve, syntax};

const TRAINING_COUNT: usize = 60;
const HELD_OUT_COUNT: usize = 200;

/// `generate_example` returns random inputs followed by the expected output.
#[track_caller]
fn assert_generalises<const N: usize>(
    logic: &str,
    mut generate_example: impl FnMut(&mut Random) -> [Value; N],
) {
    for seed in 0..3 {
        let mut rng = Random::seed_from_u64(seed);
        let rows = (0..TRAINING_COUNT + HELD_OUT_COUNT).map(|_| generate_example(&mut rng));
        let examples: Vec<_> = rows
            .map(|row| Example { inputs: row[..N - 1].into(), output: row[N - 1].clone() })
            .collect();
        let params: String = examples[0]
            .inputs
            .iter()
            .zip('a'..)
            .map(|(input, name)| format!("({name} {})", input.sort()))
            .collect();
        let source = format!(
            "(set-logic {logic}) (synth-fun h ({params}) {}) (check-synth)",
            examples[0].output.sort()
        );
        let function = syntax::parse(&source).unwrap().remove(0).problem.functions.remove(0);

        let options =
            Options { threads: Some(1), max_programs: Some(2_000_000), ..Options::default() };
        let outcome = solve::solve(
            &Problem::from_examples(function, &examples[..TRAINING_COUNT]),
            &options,
            &Control::default(),
        );
        let Outcome::Solved(bodies) = outcome else { panic!("seed {seed}: {outcome:?}") };
        let failure_count =
            examples.iter().filter(|example| !example.is_satisfied_by(&bodies[0])).count();
        assert_eq!(failure_count, 0, "seed {seed}: a solution of {} nodes", bodies[0].size());
    }
}

fn generate_integers<const N: usize>(rng: &mut Random, upper_bound: i64) -> [i64; N] {
    [(); N].map(|()| rng.random_range(0..upper_bound))
}

fn to_string_value(text: String) -> Value {
    text.as_str().into()
}

fn to_bit_vector(word: u32) -> Value {
    Bits::new(word.into(), 32).into()
}

#[test]
fn learns_weighted_sum() {
    assert_generalises("LIA", |rng| {
        let [a, b, c, d] = generate_integers(rng, 1_000_000);
        [a, b, c, d, 86_400 * a + 3_600 * b - 60 * c + d - 7].map(Value::from)
    });
}

#[test]
fn learns_polynomial() {
    assert_generalises("NIA", |rng| {
        let [a, b] = generate_integers(rng, 500);
        [a, b, 5 * a * a - 13 * a * b + 40 * b + 1].map(Value::from)
    });
}

#[test]
fn learns_rounded_quotient() {
    assert_generalises("LIA", |rng| {
        let celsius = rng.random_range(-50..150_i64);
        [celsius, (9 * celsius).div_euclid(5) + 32].map(Value::from)
    });
}

#[test]
fn learns_remainder() {
    assert_generalises("LIA", |rng| {
        let [a] = generate_integers(rng, 1_000);
        [a, (7 * a + 4) % 26 + 65].map(Value::from)
    });
}

#[test]
fn learns_maximum_of_three() {
    assert_generalises("LIA", |rng| {
        let [a, b, c] = generate_integers(rng, 1_000);
        [a, b, c, a.max(b).max(c)].map(Value::from)
    });
}

#[test]
fn learns_linear_separator() {
    assert_generalises("LIA", |rng| {
        // Points keep a margin from the decision boundary, which no sample could determine exactly.
        let mut points = std::iter::repeat_with(|| generate_integers(rng, 1_000));
        let [a, b] = points.find(|[a, b]| !(1_300..1_700).contains(&(a + 2 * b))).unwrap();
        [a.into(), b.into(), (a + 2 * b < 1_500).into()]
    });
}

#[test]
fn learns_arithmetic_on_string_fields() {
    assert_generalises("SLIA", |rng| {
        let [minutes, seconds] = generate_integers(rng, 60);
        [to_string_value(format!("{minutes}m {seconds}s")), (60 * minutes + seconds).into()]
    });
}

#[test]
fn learns_zero_padded_number() {
    assert_generalises("SLIA", |rng| {
        let [cents] = generate_integers(rng, 100_000);
        [cents.into(), to_string_value(format!("${}.{:02}", cents / 100, cents % 100))]
    });
}

#[test]
fn learns_branch_on_keyword() {
    assert_generalises("SLIA", |rng| {
        let (level, code) = [("info", "0"), ("warn", "4"), ("fail", "9")].choose(rng).unwrap();
        let [before, after] = [(); 2].map(|()| {
            (0..rng.random_range(1..9)).map(|_| rng.random_range('a'..='z')).collect::<String>()
        });
        [to_string_value(format!("{before} {level} {after}")), to_string_value(format!("E{code}"))]
    });
}

#[test]
fn learns_byte_swap() {
    assert_generalises("BV", |rng| {
        let a: u32 = rng.random();
        [a, a.swap_bytes()].map(to_bit_vector)
    });
}

#[test]
fn learns_bit_field_packing() {
    assert_generalises("BV", |rng| {
        let [a, b]: [u32; 2] = rng.random();
        [a, b, 1 << 31 | (a & 0x3f0) << 9 | b >> 21].map(to_bit_vector)
    });
}
