//! Parses flags whose value is one of a library enum's variants, without deriving clap's traits
//! outside this directory.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

/// A variant's name on the command line, the variant, and its help text.
pub type Choice<T> = (&'static str, T, &'static str);

/// Builds a value parser that accepts exactly the names in `choices`.
pub fn build_choice_parser<T: Copy + Send + Sync>(
    choices: &'static [Choice<T>],
) -> impl TypedValueParser<Value = T> {
    let names = choices.iter().map(|&(name, _, help)| PossibleValue::new(name).help(help));
    PossibleValuesParser::new(names).map(|name| {
        choices.iter().find(|choice| choice.0 == name).expect("clap has validated the name").1
    })
}
