//! Conditionals over strings without `ite`.
//!
//! A *flag* is a one-character marker if a condition holds, and empty otherwise. Replacing the marker
//! in the flag by a string masks that string. The simplifier decodes these forms, so that proving a
//! reconstructed term equal to the original needs no reasoning about strings.

use super::linear::LinearForm;
use super::terms::{as_conditional, build_binary, build_conditional, is_default_literal};
use crate::problem::Term;
use crate::theory::{Op, Sort};

/// Whether `term` is a literal of one character.
pub fn is_marker(term: &Term) -> bool {
    term.as_literal().and_then(|value| value.as_text()).is_some_and(|text| text.len() == 1)
}

/// Returns the flags with `marker` for `test`.
fn encode_flags(test: &Term, marker: &Term) -> Vec<Term> {
    let zero = Term::literal(0);
    let find_index =
        |text: &Term, part: &Term| Term::op(Op::StrIndexOf, [text, part, &zero].map(Term::clone));
    let flag_zero = |number: Term| build_binary(Op::StrAt, marker, &number);
    let flag_positive =
        |number: Term| Term::op(Op::StrSubstr, [marker.clone(), zero.clone(), number]);
    match (test.as_op(), test.operands(), LinearForm::from_comparison(test)) {
        (.., Some((form, true))) => {
            vec![flag_zero(form.to_term()), flag_zero(form.to_negated().to_term())]
        }
        (.., Some((form, false))) => {
            vec![flag_positive(form.to_negated().add_constant(1).to_term())]
        }
        (Some(Op::StrPrefixOf), [part, text], _) => vec![flag_zero(find_index(text, part))],
        (Some(Op::StrContains), [text, part], _) => {
            vec![flag_positive(build_binary(Op::Add, &find_index(text, part), &Term::literal(1)))]
        }
        (Some(Op::Eq), [left, right], _) if left.sort() == Sort::String => {
            // Two strings are equal exactly when removing each from the other leaves nothing.
            let remove = |text: &Term, part: &Term| {
                Term::op(Op::StrReplace, [text.clone(), part.clone(), Term::literal("")])
            };
            let difference = match (is_default_literal(left), is_default_literal(right)) {
                (true, _) => right.clone(),
                (_, true) => left.clone(),
                _ => build_binary(Op::StrConcat, &remove(left, right), &remove(right, left)),
            };
            vec![flag_zero(Term::op(Op::StrLen, [difference]))]
        }
        _ => Vec::new(),
    }
}

/// Rewrites `term`, if it is a conditional with an empty branch, by the flags with `marker`.
pub fn encode_masks(term: &Term, marker: &Term) -> Vec<Term> {
    let Some([test, then, otherwise]) = as_conditional(term) else { return Vec::new() };
    if let (Some(Op::Not), [atom]) = (test.as_op(), test.operands()) {
        return encode_masks(&build_conditional(atom, otherwise, then), marker);
    }
    let encode_mask = |flag: Term| match (is_default_literal(then), is_default_literal(otherwise)) {
        (_, true) => Some(Term::op(Op::StrReplace, [flag, marker.clone(), then.clone()])),
        (true, _) => Some(Term::op(Op::StrReplace, [then.clone(), flag, otherwise.clone()])),
        _ => None,
    };
    encode_flags(test, marker).into_iter().filter_map(encode_mask).collect()
}

/// Returns the condition and the marker of `flag`, if it is a flag.
fn decode_flag(flag: &Term) -> Option<(Term, &Term)> {
    let zero = Term::literal(0);
    match (flag.as_op()?, flag.operands()) {
        (Op::StrAt, [marker, index]) if is_marker(marker) => {
            Some((build_binary(Op::Eq, index, &zero), marker))
        }
        (Op::StrSubstr, [marker, start, length]) if is_marker(marker) && *start == zero => {
            Some((build_binary(Op::Lt, &zero, length), marker))
        }
        _ => None,
    }
}

/// Returns the conditional that `term` equals, if it is a mask or the concatenation of two
/// complementary ones that are already decoded.
pub fn decode_mask(term: &Term) -> Option<Term> {
    match (term.as_op()?, term.operands()) {
        (Op::StrReplace, [empty, flag, masked]) if is_default_literal(empty) => {
            Some(build_conditional(&decode_flag(flag)?.0, empty, masked))
        }
        (Op::StrReplace, [flag, pattern, masked]) => {
            let (test, _) = decode_flag(flag).filter(|(_, marker)| *marker == pattern)?;
            Some(build_conditional(&test, masked, &Term::literal("")))
        }
        (Op::StrConcat, [left, right]) => {
            let ([test, then, left_gap], [other_test, right_gap, otherwise]) =
                (as_conditional(left)?, as_conditional(right)?);
            let is_complementary =
                test == other_test && is_default_literal(left_gap) && is_default_literal(right_gap);
            is_complementary.then(|| build_conditional(test, then, otherwise))
        }
        _ => None,
    }
}
