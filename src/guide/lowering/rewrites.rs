//! Rewrites of string and Boolean operators.

use itertools::Itertools;

use super::{Lowering, RowMask};
use crate::guide::template::{instantiate, try_instantiate};
use crate::problem::Term;
use crate::theory::{Char, Op, Sort, Text, Value, text};

/// Rewrites are nested at most this deep.
const MAX_REWRITE_DEPTH: u32 = 48;
/// An unrolled loop has at most this many iterations.
const MAX_ITERATIONS: usize = 64;

impl Lowering<'_> {
    /// Generates terms that may equal `term` on `care_set`. Unless `is_missing` says that the
    /// grammar cannot express its root as it is, only rewrites that may be smaller are generated.
    pub(super) fn generate_rewrites(
        &mut self,
        term: &Term,
        care_set: RowMask,
        is_missing: bool,
    ) -> Vec<Term> {
        if self.rewrite_depth > MAX_REWRITE_DEPTH {
            return Vec::new();
        }
        match (term.as_op(), term.operands()) {
            (None, _) => self.split_literal(term).into_iter().collect(),
            (Some(Op::Ite), [condition, then, otherwise]) => {
                let mut rewrites =
                    Vec::from_iter(self.simplify_condition(condition, then, otherwise));
                if is_missing && term.sort() == Sort::Bool {
                    let template = "(= 1 (ite a (ite b 1 0) (ite c 1 0)))";
                    rewrites.push(instantiate(template, &[condition, then, otherwise]));
                }
                rewrites
            }
            (Some(Op::StrSubstr), [source, start, length]) => {
                Vec::from_iter(shorten_length(source, start, length))
            }
            (Some(Op::Sub), [left, right])
                if right.as_op() == Some(Op::Mod) && right.operands()[0] == *left =>
            {
                vec![instantiate("(* b (div a b))", &[left, &right.operands()[1]])]
            }
            _ if !is_missing => Vec::new(),
            (Some(Op::Mul | Op::Div | Op::Mod), _) => {
                self.rewrite_arithmetic(term, care_set).unwrap_or_default()
            }
            (Some(op), operands) => {
                let templates = self.list_identities(op, operands);
                let arguments = operands.iter().collect_vec();
                let mut rewrites = self.shorten_needle(term).unwrap_or_default();
                rewrites.extend(
                    templates.iter().filter_map(|template| try_instantiate(template, &arguments)),
                );
                rewrites.extend(self.unroll_operator(op, operands, care_set));
                rewrites.extend(self.pad_last_index(term, care_set));
                rewrites
            }
        }
    }

    /// Lists templates that are equivalent to `op` on `operands`. None leads back to `op` through
    /// another operator that the grammar lacks.
    fn list_identities(&self, op: Op, operands: &[Term]) -> &'static [&'static str] {
        let has_comparison = |op| self.vocabulary.has_operator(op, Sort::Int);
        let is_empty = |term: &Term| term.as_literal() == Some(&"".into());
        match (op, operands) {
            (Op::Not, _) => &["(= 0 (ite a 1 0))"],
            (Op::And, _) => &["(ite a b false)"],
            (Op::Or, _) => &["(ite a true b)"],
            (Op::Implies, _) => &["(ite a b true)"],
            (Op::Xor, _) => &["(ite a (not b) b)"],
            (Op::Distinct, _) => &["(not (= a b))"],
            (Op::Eq, [_, right]) if is_empty(right) => &["(str.prefixof a b)", "(= (str.len a) 0)"],
            (Op::Eq, _) => {
                &["(and (str.prefixof a b) (str.prefixof b a))", "(= (ite a 1 0) (ite b 1 0))"]
            }
            (Op::Gt, _) => &["(< b a)"],
            (Op::Le, _) => &["(< (- a 1) b)"],
            (Op::Ge, _) => &["(< (- b 1) a)"],
            (Op::Lt, _) if has_comparison(Op::Gt) => &["(> b a)"],
            (Op::Lt, _) if has_comparison(Op::Le) => &["(<= (+ a 1) b)"],
            (Op::Lt, _) if has_comparison(Op::Ge) => &["(>= b (+ a 1))"],
            (Op::Lt, _) => &["(str.prefixof (str.from_int (- a b)) \"\")"],
            (Op::Neg, _) => &["(- 0 a)"],
            (Op::Abs, _) => &["(ite (< a 0) (- 0 a) a)"],
            (Op::StrAt, _) => &["(str.substr a b 1)"],
            (Op::StrContains, _) => &["(not (= (str.indexof a b 0) -1))"],
            (Op::StrPrefixOf, _) => &["(= (str.indexof b a 0) 0)"],
            (Op::StrSuffixOf, _) => {
                &["(str.prefixof a (str.substr b (- (str.len b) (str.len a)) (str.len a)))"]
            }
            (Op::StrIsDigit, _) => &["(not (= (str.to_int a) -1))"],
            _ => &[],
        }
    }

    /// Moves a connective that the grammar lacks from `condition` into the conditional's structure.
    fn simplify_condition(&self, condition: &Term, then: &Term, otherwise: &Term) -> Option<Term> {
        if let Some(Value::Bool(is_true)) = condition.as_literal() {
            return Some(if *is_true { then } else { otherwise }.clone());
        }
        let (op, operands) = (condition.as_op()?, condition.operands());
        (!self.vocabulary.has_operator(op, operands.last()?.sort())).then_some(())?;
        let template = match op {
            Op::Not => "(ite c b a)",
            Op::And => "(ite c (ite d a b) b)",
            Op::Or => "(ite c a (ite d a b))",
            Op::Distinct => "(ite (= c d) b a)",
            Op::Ge => "(ite (< c d) b a)",
            Op::Le => "(ite (< d c) b a)",
            _ => return None,
        };
        try_instantiate(template, &[then, otherwise].into_iter().chain(operands).collect_vec())
    }

    /// Separates the first character that no closed term has from the string literal `term`.
    fn split_literal(&self, term: &Term) -> Option<Term> {
        let chars = term.as_literal()?.as_text().filter(|chars| chars.len() > 1)?;
        let index = chars.iter().position(|&code| !self.vocabulary.has_character(code))?;
        let (left, right) = chars.split_at(index.max(1));
        Some(Term::op(Op::StrConcat, [left, right].map(build_string)))
    }

    /// Replaces a literal needle by each of its longest parts that the grammar can build.
    fn shorten_needle(&self, term: &Term) -> Option<Vec<Term>> {
        let (op, operands) = (term.as_op()?, term.operands());
        let index = match op {
            Op::StrContains | Op::StrIndexOf => 1,
            Op::StrPrefixOf | Op::StrSuffixOf => 0,
            _ => return None,
        };
        let needle = operands[index].as_literal()?.as_text()?;
        let parts = needle.split(|&code| !self.vocabulary.has_character(code));
        let replace_needle = |part: &[Char]| {
            let mut operands = operands.to_vec();
            operands[index] = build_string(part);
            let offset = Term::literal(text::find_substring(needle, part)? as i64);
            let shortened = term.with_operands(operands);
            Some(if op == Op::StrIndexOf {
                Term::op(Op::Sub, [shortened, offset])
            } else {
                shortened
            })
        };
        let proper_parts = parts.filter(|part| (1..needle.len()).contains(&part.len()));
        Some(proper_parts.filter_map(replace_needle).collect())
    }

    /// Unrolls an operator that iterates over a string, as often as the rows of `care_set` need.
    fn unroll_operator(&mut self, op: Op, operands: &[Term], care_set: RowMask) -> Option<Term> {
        match (op.name(), operands) {
            ("str.replace_all", [source, old, new]) => {
                let (_, max_count) = self.count_occurrences(source, old, care_set)?;
                // Unseen inputs may have more occurrences than any row.
                let iterations = (max_count + 2 + max_count / 2).min(MAX_ITERATIONS);
                let replace = |source, _| instantiate("(str.replace a b c)", &[&source, old, new]);
                Some((0..iterations).fold(source.clone(), replace))
            }
            ("str.last_indexof", [source, needle]) => {
                let (min_count, max_count) = self.count_occurrences(source, needle, care_set)?;
                let (mut rest, mut last) = (source.clone(), None);
                let width = needle.as_literal()?.as_text()?.len() as i64;
                for count in 1..=(max_count + 1).min(MAX_ITERATIONS) {
                    let removed_len = Term::literal((count as i64 - 1) * width);
                    let index =
                        instantiate("(+ (str.indexof a b 0) c)", &[&rest, needle, &removed_len]);
                    last = Some(match last.filter(|_| count > min_count) {
                        Some(last) => instantiate(
                            "(ite (str.contains a b) c d)",
                            &[&rest, needle, &index, &last],
                        ),
                        None => index,
                    });
                    rest = instantiate("(str.replace a b \"\")", &[&rest, needle]);
                }
                last
            }
            (name @ ("str.to_upper" | "str.to_lower"), [source]) => {
                let pairs = ('a'..='z').zip('A'..='Z').map(|(lower, upper)| {
                    if name == "str.to_upper" { [lower, upper] } else { [upper, lower] }
                        .map(Char::from)
                });
                let available = pairs
                    .filter(|pair| pair.iter().all(|&code| self.vocabulary.has_character(code)));
                Some(available.fold(source.clone(), |source, pair| {
                    let [old, new] = pair.map(|code| build_string(&[code]));
                    Term::op(Op::StrReplaceAll, [source, old, new])
                }))
            }
            ("str.trim", [source]) => {
                let template =
                    "(str.substr a b (- (str.len a) (+ b (ite (str.suffixof \" \" a) 1 0))))";
                let start = instantiate("(ite (str.prefixof \" \" a) 1 0)", &[source]);
                Some(instantiate(template, &[source, &start]))
            }
            _ => None,
        }
    }

    /// Rewrites the last index of a character in a size that is linear in its number of occurrences.
    /// Copies are prepended until there is a fixed number, and all but the last are removed.
    fn pad_last_index(&mut self, term: &Term, care_set: RowMask) -> Option<Term> {
        let ("str.last_indexof", [source, needle]) = (term.as_op()?.name(), term.operands()) else {
            return None;
        };
        let &[code] = &needle.as_literal()?.as_text()?[..] else { return None };
        let total = (self.count_occurrences(source, needle, care_set)?.1 + 1).min(MAX_ITERATIONS);
        let remove_needles = |text: &Term, count: usize| {
            (0..count).fold(text.clone(), |rest, _| {
                instantiate("(str.replace a b \"\")", &[&rest, needle])
            })
        };
        let count =
            instantiate("(- (str.len a) (str.len b))", &[source, &remove_needles(source, total)]);
        let padding = build_string(&vec![code; total]);
        let padded = instantiate(
            "(str.++ (str.substr a b c) d)",
            &[&padding, &count, &Term::literal(total as i64), source],
        );
        Some(instantiate(
            "(+ (str.indexof a b 0) (- c 1))",
            &[&remove_needles(&padded, total - 1), needle, &count],
        ))
    }

    /// Returns the minimum and the maximum number of occurrences of `needle` in `source`.
    fn count_occurrences(
        &mut self,
        source: &Term,
        needle: &Term,
        care_set: RowMask,
    ) -> Option<(usize, usize)> {
        let pairs = self
            .collect_values(source, care_set)
            .into_iter()
            .zip(self.collect_values(needle, care_set));
        let counts = pairs.filter_map(|(source, needle)| {
            let needle = needle.as_text().filter(|needle| !needle.is_empty())?;
            Some(
                source
                    .as_text()?
                    .windows(needle.len())
                    .filter(|window| **window == **needle)
                    .count(),
            )
        });
        counts.minmax().into_option().or(Some((0, 1)))
    }
}

/// A length that only has to reach the end of `source` can be that of the string it is cut from.
fn shorten_length(source: &Term, start: &Term, length: &Term) -> Option<Term> {
    let mut origin = length.operands().first().filter(|_| length.as_op() == Some(Op::StrLen))?;
    (origin.size() > 1).then_some(())?;
    while let Some(Op::StrSubstr | Op::StrReplace | Op::StrReplaceAll | Op::StrConcat) =
        origin.as_op()
    {
        origin = &origin.operands()[0];
    }
    (*origin != length.operands()[0])
        .then(|| instantiate("(str.substr a b (str.len c))", &[source, start, origin]))
}

fn build_string(chars: &[Char]) -> Term {
    Term::literal(Value::Text(Text::from(chars)))
}
