//! The sorts, literals and operators that planted problems are drawn from, as SMT-LIB text.

use itertools::Itertools;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;

/// Operator applications, separated by commas. Each starts with the letter of its result sort, `$`
/// and a letter is a hole of that sort, and `%` is the bit-vector width.
type Operators = &'static str;

const CORE: Operators = "B(not $B), B(and $B $B), B(or $B $B), B(xor $B $B), B(=> $B $B)";
const LINEAR: Operators = "I(+ $I $I), I(- $I $I), I(- $I), I(abs $I), B(< $I $I), B(<= $I $I),
    B(> $I $I), B(>= $I $I)";
const NONLINEAR: Operators = "I(* $I $I), I(div $I $I), I(mod $I $I), B((_ divisible 3) $I)";
const STRINGS: Operators = "S(str.++ $S $S), S(str.at $S $I), S(str.substr $S $I $I),
    S(str.replace $S $S $S), S(str.replace_all $S $S $S), S(str.from_int $I), S(str.from_code $I),
    I(str.len $S), I(str.indexof $S $S $I), I(str.to_int $S), I(str.to_code $S),
    B(str.prefixof $S $S), B(str.suffixof $S $S), B(str.contains $S $S), B(str.< $S $S),
    B(str.<= $S $S), B(str.is_digit $S)";
const STRING_EXTENSIONS: Operators = r#"S(str.to_lower $S), S(str.to_upper $S), S(str.rev $S),
    S(str.update $S $I $S), B(str.in_re $S (re.* (re.range "a" "z"))),
    B(str.in_re $S (re.++ (str.to_re $S) re.all)),
    S(str.replace_re $S (re.+ (re.range "0" "9")) $S)"#;
const BIT_VECTORS: Operators = "V(bvnot $V), V(bvneg $V), V(bvand $V $V), V(bvor $V $V),
    V(bvxor $V $V), V(bvnand $V $V), V(bvnor $V $V), V(bvxnor $V $V), V(bvadd $V $V),
    V(bvsub $V $V), V(bvmul $V $V), V(bvudiv $V $V), V(bvurem $V $V), V(bvsdiv $V $V),
    V(bvsrem $V $V), V(bvsmod $V $V), V(bvshl $V $V), V(bvlshr $V $V), V(bvashr $V $V),
    B(bvult $V $V), B(bvule $V $V), B(bvugt $V $V), B(bvuge $V $V), B(bvslt $V $V), B(bvsle $V $V),
    B(bvsgt $V $V), B(bvsge $V $V), B(bvuaddo $V $V), B(bvsmulo $V $V), V((_ rotate_left 3) $V)";
const CONVERSIONS: Operators = "I(ubv_to_int $V), V((_ int_to_bv %) $I)";
const REALS: Operators = "R(+ $R $R), R(- $R $R), R(- $R), R(* 0.5 $R), R(/ $R 3.0), R(to_real $I),
    B(< $R $R), B(<= $R $R), B(>= $R $R)";
const ROUNDING: Operators = "I(to_int $R), B(is_int $R)";
const ARRAYS: Operators = "I(select $A $I), A(store $A $I $I)";
const DATATYPES: Operators = "L(cons $I $L), B((_ is nil) $L), B((_ is cons) $L), P(pair $I $L),
    I(left $P), L(right $P)";
const SETS: Operators = "T(set.union $T $T), T(set.inter $T $T), T(set.minus $T $T),
    T(set.singleton $I), B(set.member $I $T), B(set.subset $T $T), I(set.card $T)";
const SEQUENCES: Operators = "Q(seq.++ $Q $Q), Q(seq.unit $I), Q(seq.extract $Q $I $I),
    Q(seq.at $Q $I), I(seq.len $Q), I(seq.indexof $Q $Q $I), B(seq.contains $Q $Q)";
const FLOATS: Operators = "F(fp.add RNE $F $F), F(fp.sub RTZ $F $F), F(fp.mul RNE $F $F),
    F(fp.div RTP $F $F), F(fp.neg $F), F(fp.abs $F), B(fp.lt $F $F), B(fp.eq $F $F),
    B(fp.isNaN $F)";

const DATATYPE_DECLARATIONS: &str = "(declare-datatypes ((Chain 0) (Pair 0)) \
    (((nil) (cons (head Int) (tail Chain))) ((pair (left Int) (right Chain)))))";
const WIDTHS: &[u32] = &[1, 3, 4, 8, 8, 16, 32, 64, 64, 65];
const STRING_FRAGMENTS: &[&str] = &[
    "", " ", "-", ".", "a", "ab", "Ada", "0", "7", "007", "42", "\"\"", "\\u{5c}", "\\u{e9}", "x y",
];

/// The letters of a language's sorts, the operators of any problem, and those of problems given by
/// examples. A language with none of the first kind has only such problems.
const LANGUAGES: &[(&str, &[Operators], &[Operators])] = &[
    ("SIB", &[], &[STRINGS, LINEAR, NONLINEAR, CORE]),
    ("SIB", &[], &[STRINGS, STRING_EXTENSIONS, LINEAR, CORE]),
    ("VB", &[BIT_VECTORS, CORE], &[]),
    ("IB", &[LINEAR, CORE], &[NONLINEAR]),
    ("B", &[CORE], &[]),
    ("VIB", &[BIT_VECTORS, LINEAR, CORE], &[CONVERSIONS]),
    ("RIB", &[REALS, LINEAR, CORE], &[ROUNDING]),
    ("AIB", &[ARRAYS, LINEAR, CORE], &[]),
    ("LPIB", &[DATATYPES, LINEAR, CORE], &[]),
    ("TIB", &[], &[SETS, LINEAR, CORE]),
    ("QIB", &[], &[SEQUENCES, LINEAR, CORE]),
    ("FB", &[], &[FLOATS, CORE]),
];

/// A combination of theories.
pub(super) struct Language {
    /// The letter of each sort. The first is the main sort.
    pub sorts: Vec<char>,
    /// The operators, with the bit-vector width filled in.
    pub operators: Vec<String>,
    /// Whether the problem is specified over declared variables and not by examples.
    pub is_logical: bool,
    width: u32,
}

impl Language {
    /// Consecutive seeds cycle through the combinations of theories.
    pub fn sample(seed: u64, rng: &mut Xoshiro256PlusPlus) -> Language {
        let (letters, general, for_examples) = LANGUAGES[(seed % LANGUAGES.len() as u64) as usize];
        let is_logical = !general.is_empty() && rng.random_bool(0.25);
        let width = choose_item(WIDTHS, rng);
        let operators = general.iter().chain(for_examples.iter().filter(|_| !is_logical));
        let operators = operators
            .flat_map(|group| group.split(','))
            .map(|operator| operator.trim().replace('%', &width.to_string()));
        let polymorphic = letters.chars().flat_map(|sort| {
            [format!("B(= ${sort} ${sort})"), format!("{sort}(ite $B ${sort} ${sort})")]
        });
        Language {
            sorts: letters.chars().collect(),
            operators: operators.chain(polymorphic).collect(),
            is_logical,
            width,
        }
    }

    /// The commands that declare the logic and its sorts.
    pub fn format_preamble(&self) -> String {
        let declarations = self.sorts.contains(&'L').then_some(DATATYPE_DECLARATIONS);
        ["(set-logic ALL)"].into_iter().chain(declarations).join("\n")
    }

    pub fn format_sort(&self, sort: char) -> String {
        match sort {
            'V' => return format!("(_ BitVec {})", self.width),
            'I' => "Int",
            'S' => "String",
            'R' => "Real",
            'A' => "(Array Int Int)",
            'L' => "Chain",
            'P' => "Pair",
            'T' => "(Set Int)",
            'Q' => "(Seq Int)",
            'F' => "(_ FloatingPoint 8 24)",
            _ => "Bool",
        }
        .into()
    }

    /// Samples a closed term of `sort`, biased towards boundary values. A string has at most
    /// `max_length` fragments, and a collection that many elements.
    pub fn sample_value(
        &self,
        sort: char,
        max_length: usize,
        rng: &mut Xoshiro256PlusPlus,
    ) -> String {
        let length = rng.random_range(0..=max_length);
        let mut build_collection = |empty: &str, insert: fn(&str, u8, u8) -> String| {
            (0..length).fold(empty.to_owned(), |collection, _| {
                insert(&collection, rng.random_range(0..5), rng.random_range(0..5))
            })
        };
        match sort {
            'A' => build_collection("((as const (Array Int Int)) 0)", |array, index, element| {
                format!("(store {array} {index} {element})")
            }),
            'L' => build_collection("nil", |list, head, _| format!("(cons {head} {list})")),
            'T' => build_collection("(as set.empty (Set Int))", |set, element, _| {
                format!("(set.union (set.singleton {element}) {set})")
            }),
            'Q' => build_collection("(as seq.empty (Seq Int))", |sequence, element, _| {
                format!("(seq.++ (seq.unit {element}) {sequence})")
            }),
            'P' => format!("(pair {length} {})", self.sample_value('L', max_length, rng)),
            'I' if rng.random_bool(0.05) => {
                choose_item(&["9223372036854775807", "(- 9223372036854775808)", "4294967296"], rng)
                    .into()
            }
            'I' => match rng.random_range(-3..8_i64) {
                negative @ ..0 => format!("(- {})", -negative),
                number => number.to_string(),
            },
            'R' => {
                choose_item(&["0.0", "1.0", "0.5", "2.25", "7.0", "(- 1.5)", "(- 3.0)", "0.1"], rng)
                    .into()
            }
            'S' => format!(
                "\"{}\"",
                (0..length.max(1)).map(|_| choose_item(STRING_FRAGMENTS, rng)).join("")
            ),
            'F' if rng.random_bool(0.3) => {
                format!("(_ {} 8 24)", choose_item(&["+zero", "-zero", "+oo", "-oo", "NaN"], rng))
            }
            'F' => {
                let exponent: u8 = choose_item(&[0, 1, 126, 127, 128, 254], rng);
                format!(
                    "(fp #b{} #b{exponent:08b} #b{:023b})",
                    length % 2,
                    rng.random_range(0..1 << 23)
                )
            }
            'V' => {
                let boundary_values =
                    [0, 1, 2, self.width.into(), 1 << (self.width - 1), u128::MAX];
                let word = if rng.random_bool(0.4) {
                    choose_item(&boundary_values, rng)
                } else {
                    rng.random()
                };
                format!("#b{:01$b}", word & ((1 << self.width) - 1), self.width as usize)
            }
            _ => rng.random::<bool>().to_string(),
        }
    }
}

pub(super) fn choose_item<T: Clone>(items: &[T], rng: &mut Xoshiro256PlusPlus) -> T {
    items.choose(rng).expect("`items` is not empty").clone()
}
