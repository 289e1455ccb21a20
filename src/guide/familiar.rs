//! The operators of mainstream languages that models use in place of SMT-LIB's, and their meanings.

use super::template::try_instantiate;
use crate::problem::Term;
use crate::theory::{Op, Sort};

/// The largest field index of a `split` that is translated.
const MAX_FIELD_INDEX: i64 = 16;

/// Normalized names, the arity, and the templates for each meaning, the most common first.
const OPERATORS: &[(&str, usize, &[&str])] = &[
    ("+ ++ concat concatenate append join cat", 2, &["(str.++ a b)"]),
    ("len length size strlen", 1, &["(str.len a)"]),
    ("at charat index get nth getitem", 2, &["(str.at a b)"]),
    ("substring slice", 3, &["(str.substr a b (- c b))", "(str.substr a b c)"]),
    ("substr mid", 3, &["(str.substr a b c)", "(str.substr a b (- c b))"]),
    ("substr substring slice drop", 2, &["(str.substr a b (str.len a))"]),
    ("left take", 2, &["(str.substr a 0 b)"]),
    ("right", 2, &["(str.substr a (- (str.len a) b) b)"]),
    ("first head", 1, &["(str.at a 0)"]),
    ("last", 1, &["(str.at a (- (str.len a) 1))"]),
    ("indexof find index search", 2, &["(str.indexof a b 0)"]),
    ("indexof find index search", 3, &["(str.indexof a b c)"]),
    ("lastindexof rfind rindex rindexof", 2, &["(str.last_indexof a b)"]),
    ("replace substitute", 3, &["(str.replace_all a b c)", "(str.replace a b c)"]),
    ("replaceall", 3, &["(str.replace_all a b c)"]),
    ("replacefirst", 3, &["(str.replace a b c)"]),
    ("remove", 2, &["(str.replace_all a b \"\")"]),
    ("count", 2, &["(- (str.len (str.replace_all a b (str.++ b (str.at b 0)))) (str.len a))"]),
    ("contains includes", 2, &["(str.contains a b)"]),
    ("in", 2, &["(str.contains b a)"]),
    ("startswith", 2, &["(str.prefixof b a)"]),
    ("endswith", 2, &["(str.suffixof b a)"]),
    ("prefixof", 2, &["(str.prefixof a b)"]),
    ("suffixof", 2, &["(str.suffixof a b)"]),
    ("upper toupper uppercase touppercase upcase", 1, &["(str.to_upper a)"]),
    ("lower tolower lowercase tolowercase downcase", 1, &["(str.to_lower a)"]),
    (
        "capitalize",
        1,
        &["(str.++ (str.to_upper (str.at a 0)) (str.to_lower (str.substr a 1 (str.len a))))"],
    ),
    ("trim strip", 1, &["(str.trim a)"]),
    ("zfill", 2, &["(str.++ (str.substr \"0000000000\" 0 (- b (str.len a))) a)"]),
    ("isdigit isnumeric", 1, &["(not (= (str.to_int a) -1))"]),
    ("isempty empty", 1, &["(= (str.len a) 0)"]),
    ("int toint parseint atoi tonumber", 1, &["(str.to_int a)"]),
    ("int", 1, &["(ite a 1 0)"]),
    ("str tostr tostring fromint inttostr itoa", 1, &["(str.from_int a)"]),
    ("max", 2, &["(ite (<= a b) b a)"]),
    ("min", 2, &["(ite (<= a b) a b)"]),
    ("max bvumax umax", 2, &["(ite (bvule a b) b a)"]),
    ("min bvumin umin", 2, &["(ite (bvule a b) a b)"]),
    ("== eq equal equals iff", 2, &["(= a b)"]),
    ("!= /= <> ne neq", 2, &["(not (= a b))"]),
    ("if cond ifthenelse", 3, &["(ite a b c)"]),
    ("&& &", 2, &["(and a b)"]),
    ("|| |", 2, &["(or a b)"]),
    ("!", 1, &["(not a)"]),
    ("implies", 2, &["(=> a b)"]),
    ("add plus", 2, &["(+ a b)"]),
    ("sub minus subtract", 2, &["(- a b)"]),
    ("mul times multiply", 2, &["(* a b)"]),
    ("/ // quotient", 2, &["(div a b)"]),
    ("% rem remainder modulo", 2, &["(mod a b)"]),
    ("neg negate", 1, &["(- a)"]),
    ("+ add", 2, &["(bvadd a b)"]),
    ("- sub", 2, &["(bvsub a b)"]),
    ("* mul", 2, &["(bvmul a b)"]),
    ("/ // div bvdiv", 2, &["(bvudiv a b)"]),
    ("% mod bvrem bvmod", 2, &["(bvurem a b)"]),
    ("& and", 2, &["(bvand a b)"]),
    ("| or", 2, &["(bvor a b)"]),
    ("^ xor", 2, &["(bvxor a b)"]),
    ("~ not", 1, &["(bvnot a)"]),
    ("- neg", 1, &["(bvneg a)"]),
    ("<< shl", 2, &["(bvshl a b)"]),
    (">> shr lshr bvshr", 2, &["(bvlshr a b)", "(bvashr a b)"]),
    ("< bvlt", 2, &["(bvult a b)", "(bvslt a b)"]),
    ("<= bvle", 2, &["(bvule a b)", "(bvsle a b)"]),
    ("> bvgt", 2, &["(bvugt a b)", "(bvsgt a b)"]),
    (">= bvge", 2, &["(bvuge a b)", "(bvsge a b)"]),
];

/// Removes the namespace, the letter case and the word separators from `name`.
pub(super) fn normalize_name(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    let namespaces = ["str.", "string.", "string-", "seq.", "list.", "math."];
    let name = namespaces.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name);
    if name.len() > 2 { name.replace(['_', '-', '.', '?'], "") } else { name.into() }
}

/// Returns each meaning of the operator with the normalized `name` on `operands`, the most common
/// first.
pub(super) fn list_meanings(name: &str, operands: &[Term]) -> Vec<Term> {
    if let ("split" | "splitpart" | "field" | "word", [text, separator, index]) = (name, operands) {
        return select_field(text, separator, index).into_iter().collect();
    }
    let counts_from_end = matches!(name, "slice" | "getitem");
    let resolve_index = |operand: &Term| {
        let is_negative = operand.as_literal()?.as_int()?.is_negative() && counts_from_end;
        try_instantiate("(+ (str.len a) b)", &[&operands[0], operand]).filter(|_| is_negative)
    };
    let operands: Vec<Term> =
        operands.iter().map(|operand| resolve_index(operand).unwrap_or(operand.clone())).collect();
    let entries =
        OPERATORS.iter().filter(|(names, ..)| names.split(' ').any(|synonym| synonym == name));
    let translate = |&(_, arity, templates): &(&str, usize, &[&str])| -> Option<Vec<Term>> {
        let apply = |template: &&str| match &operands[..] {
            all if all.len() == arity => try_instantiate(template, &Vec::from_iter(all)),
            [first, rest @ ..] if arity == 2 && is_variadic(name) => rest
                .iter()
                .try_fold(first.clone(), |left, right| try_instantiate(template, &[&left, right])),
            _ => None,
        };
        templates.iter().map(apply).collect()
    };
    entries.filter_map(translate).next().unwrap_or_default()
}

fn is_variadic(name: &str) -> bool {
    matches!(name, "+" | "++" | "concat" | "concatenate" | "append" | "max" | "min" | "&&" | "||")
}

/// Builds `text.split(separator)[index]` for a literal `index` from -1.
fn select_field(text: &Term, separator: &Term, index: &Term) -> Option<Term> {
    let index = index.as_literal()?.as_int()?.to_i64()?;
    (text.sort() == Sort::String && (-1..=MAX_FIELD_INDEX).contains(&index)).then_some(())?;
    let width = Term::literal(Term::try_op(Op::StrLen, [separator.clone()])?.evaluate(&[])?);
    if index == -1 {
        let template = "(str.substr a (+ (str.last_indexof a b) c) (str.len a))";
        return try_instantiate(template, &[text, separator, &width]);
    }
    let start = (0..index).try_fold(Term::literal(0), |from, _| {
        try_instantiate("(+ (str.indexof a b c) d)", &[text, separator, &from, &width])
    })?;
    let template = "(str.substr a c (- (str.indexof (str.++ a b) b c) c))";
    try_instantiate(template, &[text, separator, &start])
}
