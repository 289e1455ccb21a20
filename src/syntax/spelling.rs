//! Other names of standard symbols. A solution is printed with the names that its file uses, because
//! a grammar derives only those, and the tool that wrote the file may read no others.

/// Each row has a standard name, another name for it, and the source of that name. A file that uses
/// one name of a source is taken to use its others too.
#[rustfmt::skip]
const ALIASES: &[(&str, &str, AliasSource)] = {
    use AliasSource::*;
    &[
        ("ubv_to_int", "bv2nat", Conversions), ("int_to_bv", "int2bv", Conversions),
        ("ubv_to_int", "bv2int", Z3), ("is", "is-", Testers), ("re.none", "re.nostr", Cvc4),
        ("str.to_lower", "str.tolower", Cvc4), ("str.to_upper", "str.toupper", Cvc4),
        ("tuple", "mkTuple", Cvc4), ("tuple.select", "tupSel", Cvc4),
        ("tuple.select", "tuple_select", EarlyCvc5),
        ("set.empty", "emptyset", Cvc4), ("set.singleton", "singleton", Cvc4),
        ("set.insert", "insert", Cvc4), ("set.union", "union", Cvc4),
        ("set.inter", "intersection", Cvc4), ("set.minus", "setminus", Cvc4),
        ("set.member", "member", Cvc4), ("set.subset", "subset", Cvc4),
        ("set.card", "card", Cvc4), ("set.choose", "choose", Cvc4),
        ("RNE", "roundNearestTiesToEven", LongModes), ("RNA", "roundNearestTiesToAway", LongModes),
        ("RTP", "roundTowardPositive", LongModes), ("RTN", "roundTowardNegative", LongModes),
        ("RTZ", "roundTowardZero", LongModes),
    ]
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum AliasSource {
    Conversions,
    Cvc4,
    EarlyCvc5,
    LongModes,
    Testers,
    Z3,
}

/// The standard name of the symbol `name`.
pub(super) fn get_standard_name(name: &str) -> &str {
    ALIASES.iter().find(|row| row.1 == name).map_or(name, |row| row.0)
}

/// The set of rows of `ALIASES` that satisfy `predicate`.
fn select_rows(predicate: impl Fn(&(&str, &str, AliasSource)) -> bool) -> u32 {
    (0..).zip(ALIASES).filter(|(_, row)| predicate(row)).map(|(index, _)| 1 << index).sum()
}

/// The names that a file uses for the symbols that have several. The default is the standard names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spellings {
    /// The rows of `ALIASES` to print.
    preferred: u32,
    /// The rows whose symbol has occurred, and those whose symbol has occurred in a grammar.
    seen: u32,
    seen_in_grammar: u32,
}

impl Spellings {
    /// Returns the spellings after an occurrence of the symbol `name`. An occurrence in a grammar
    /// takes precedence over any other.
    pub(super) fn record_name(mut self, name: &str, is_in_grammar: bool) -> Spellings {
        let standard_name = get_standard_name(name);
        let symbol_rows = select_rows(|row| row.0 == standard_name);
        if symbol_rows == 0 || !is_in_grammar && self.seen_in_grammar & symbol_rows != 0 {
            return self;
        }
        let source = ALIASES.iter().find(|row| row.1 == name).map(|row| row.2);
        let implied_rows = select_rows(|row| Some(row.2) == source) & !self.seen;
        self.preferred =
            (self.preferred | implied_rows) & !symbol_rows | select_rows(|row| row.1 == name);
        self.seen |= symbol_rows;
        self.seen_in_grammar |= if is_in_grammar { symbol_rows } else { 0 };
        self
    }

    /// Returns the spellings without the names for which `is_declared` is true.
    pub(super) fn exclude_names(self, is_declared: impl Fn(&str) -> bool) -> Spellings {
        Spellings { preferred: self.preferred & !select_rows(|row| is_declared(row.1)), ..self }
    }

    /// The name to print for the symbol `standard_name`.
    pub(super) fn get_name(self, standard_name: &str) -> &str {
        match self.preferred {
            0 => standard_name,
            preferred => {
                let rows = preferred & select_rows(|row| row.0 == standard_name);
                ALIASES.get(rows.trailing_zeros() as usize).map_or(standard_name, |row| row.1)
            }
        }
    }
}
