//! Converts between versions 1 and 2.1 by editing the text, preserving comments and layout.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::declarations::is_oracle_command;
use super::diagnostic::SyntaxResult;
use super::literals::parse_literal_with_escapes;
use super::sexpr::{SExpr, SExprKind, SExprParser};
use super::{CommandParser, Dialect, ParserOptions};
use crate::problem::ensure_stack;
use crate::theory::{Op, RegexOp, Sort, Value};

/// A version of the SyGuS format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Version {
    /// Version 1, which CVC4 reads with `--lang=sygus1`.
    One,
    /// Version 2.1, which cvc5 reads.
    Two,
}

/// The problem in `source`, written wholly in `version`. It is an error if that version cannot
/// express it.
pub fn convert_version(source: &str, version: Version) -> SyntaxResult<String> {
    let source_start = source.len() - source.trim_start_matches('\u{feff}').len();
    // Converting runs no oracle.
    let mut parser =
        CommandParser::new(ParserOptions { allows_oracles: true, ..ParserOptions::default() });
    parser.parse_last_query(source)?;
    let mut commands = Vec::new();
    for command in SExprParser::new(source, 0) {
        commands.push(command?);
        if matches!(commands.last().and_then(SExpr::as_application), Some(("exit", _))) {
            break;
        }
    }
    let invariant = |(keyword, arguments): (&str, &[SExpr<'_>])| {
        arguments.first().filter(|_| keyword == "inv-constraint")?.as_symbol().map(str::to_owned)
    };
    let mut converter = Converter {
        source,
        to_version_1: version == Version::One,
        has_c_escapes: parser.build_query().dialect.c_escapes,
        let_sorts: parser.take_let_sorts().into_iter().collect(),
        invariants: commands
            .iter()
            .filter_map(SExpr::as_application)
            .filter_map(invariant)
            .collect(),
        defined: HashSet::default(),
        renamed: HashMap::default(),
        edits: Vec::new(),
    };
    commands.iter().try_for_each(|command| converter.convert_command(command))?;
    Ok(apply_edits(source, source_start..source.len(), converter.edits))
}

/// The commands that version 1 cannot express.
const VERSION_2_COMMANDS: [&str; 8] = [
    "assume",
    "chc-constraint",
    "declare-datatype",
    "declare-datatypes",
    "declare-sort",
    "define-fun-rec",
    "define-funs-rec",
    "optimize-synth",
];

type Edit = (Range<usize>, String);

/// Returns the range `span` of `source` with `edits` applied. The edits lie inside `span` and do
/// not overlap.
fn apply_edits(source: &str, span: Range<usize>, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(replaced, _)| (replaced.start, replaced.end));
    let (mut text, mut copied) = (String::with_capacity(span.len()), span.start);
    let mut append = |segment: &str| {
        // An atom may replace a list whose parentheses were its only delimiters.
        let is_in_word = |c: char| !c.is_whitespace() && !"()".contains(c);
        if text.ends_with(is_in_word) && segment.starts_with(is_in_word) {
            text.push(' ');
        }
        text.push_str(segment);
    };
    for (replaced, replacement) in edits {
        append(&source[copied..replaced.start]);
        append(&replacement);
        copied = replaced.end;
    }
    append(&source[copied..span.end]);
    text
}

struct Converter<'a> {
    source: &'a str,
    to_version_1: bool,
    /// Whether the string literals of `source` have the escapes of version 1.
    has_c_escapes: bool,
    /// The sort of each `let` binding that has no explicit sort, keyed by the binding's start
    /// offset.
    let_sorts: HashMap<usize, Sort>,
    invariants: HashSet<String>,
    /// The functions that the file has defined so far, which may have the name of an operator.
    defined: HashSet<&'a str>,
    /// New names for the nonterminals of the current grammar.
    renamed: HashMap<&'a str, String>,
    edits: Vec<Edit>,
}

impl<'a> Converter<'a> {
    fn replace_expr(&mut self, expr: &SExpr<'_>, text: impl Into<String>) {
        self.edits.push((expr.span.clone(), text.into()));
    }

    fn insert_text(&mut self, offset: usize, text: impl Into<String>) {
        self.edits.push((offset..offset, text.into()));
    }

    fn remove_between(&mut self, kept: &SExpr<'_>, removed: &SExpr<'_>) {
        self.edits.push((kept.span.end..removed.span.end, String::new()));
    }

    /// Returns the text of `expr` with the edits made by `convert`, and removes those edits from
    /// `self.edits`.
    fn get_converted_text(
        &mut self,
        expr: &SExpr<'a>,
        convert: impl FnOnce(&mut Self) -> SyntaxResult<()>,
    ) -> SyntaxResult<String> {
        let before = self.edits.len();
        convert(self)?;
        Ok(apply_edits(self.source, expr.span.clone(), self.edits.split_off(before)))
    }

    fn get_name_text(&self, name: &SExpr<'_>) -> String {
        let renamed = name.as_symbol().and_then(|name| self.renamed.get(name));
        renamed.map_or_else(|| self.source[name.span.clone()].to_owned(), String::clone)
    }

    fn convert_command(&mut self, command: &SExpr<'a>) -> SyntaxResult<()> {
        let Some([head, arguments @ ..]) = command.as_list() else { return Ok(()) };
        match (head.as_symbol().unwrap_or_default(), arguments) {
            (keyword, _)
                if self.to_version_1
                    && (VERSION_2_COMMANDS.contains(&keyword) || is_oracle_command(keyword)) =>
            {
                return Err(head.make_error(format!("version 1 has no `{keyword}`")));
            }
            ("set-option" | "set-info" | "set-feature" | "declare-weight", _)
                if self.to_version_1 =>
            {
                self.replace_expr(command, "");
            }
            // The source's declared version would change how the result's strings are read.
            ("set-option" | "set-info", [key, _]) if key.as_atom() == Some(":sygus-version") => {
                self.replace_expr(command, "");
            }
            ("set-options", _) if !self.to_version_1 => self.replace_expr(command, ""),
            ("set-logic", [logic]) => match logic.as_symbol().unwrap_or_default().split_once('_') {
                Some(("PBE" | "Inv" | "CHC", unprefixed))
                    if super::quote_symbol(unprefixed) == unprefixed =>
                {
                    self.replace_expr(logic, unprefixed)
                }
                // Files that declare the logic `SAT` use integers.
                _ if logic.as_symbol() == Some("SAT") => self.replace_expr(logic, "ALL"),
                _ => {}
            },
            ("define-sort", [name, params @ .., sort]) => {
                match params {
                    [] if !self.to_version_1 => self.insert_text(name.span.end, " ()"),
                    [params]
                        if self.to_version_1
                            && params.as_list().is_some_and(|names| !names.is_empty()) =>
                    {
                        return Err(params.make_error("version 1 has no sort parameters"));
                    }
                    [params] if self.to_version_1 => self.remove_between(name, params),
                    _ => {}
                }
                self.convert_sort(sort)?;
            }
            ("declare-primed-var", [name, sort]) if !self.to_version_1 => {
                let (name, sort) = (
                    name.as_symbol().unwrap_or_default(),
                    self.get_converted_text(sort, |converter| converter.convert_sort(sort))?,
                );
                let declaration =
                    |name: &str| format!("(declare-var {} {sort})", super::quote_symbol(name));
                self.replace_expr(
                    command,
                    format!("{} {}", declaration(name), declaration(&format!("{name}!"))),
                );
            }
            ("declare-var" | "declare-primed-var", [_, sort]) => self.convert_sort(sort)?,
            ("declare-const", [_, sort]) => {
                self.replace_expr(head, "declare-var");
                self.convert_sort(sort)?;
            }
            ("declare-fun", [name, params, sort]) => {
                let param_sorts = params.as_list().unwrap_or_default();
                param_sorts.iter().try_for_each(|param| self.convert_sort(param))?;
                self.convert_sort(sort)?;
                if param_sorts.is_empty() {
                    self.replace_expr(head, "declare-var");
                    self.remove_between(name, params);
                }
                self.defined.extend(name.as_symbol());
            }
            ("define-const", [name, sort, body]) => {
                self.replace_expr(head, "define-fun");
                self.insert_text(name.span.end, " ()");
                self.convert_sort(sort)?;
                self.convert_term(body)?;
            }
            ("define-fun" | "define-fun-rec", [name, params, sort, body]) => {
                self.convert_bindings(params)?;
                self.convert_sort(sort)?;
                self.convert_term(body)?;
                self.defined.extend(name.as_symbol());
            }
            ("synth-inv", [_, params, grammar @ ..]) => {
                if !self.to_version_1 {
                    self.replace_expr(head, "synth-fun");
                    self.insert_text(params.span.end, " Bool");
                }
                self.convert_bindings(params)?;
                self.convert_grammar(params, params, grammar)?;
            }
            ("synth-fun", [name, params, sort, grammar @ ..]) => {
                if self.to_version_1
                    && name.as_symbol().is_some_and(|name| self.invariants.contains(name))
                {
                    self.replace_expr(head, "synth-inv");
                    self.remove_between(params, sort);
                } else {
                    self.convert_sort(sort)?;
                }
                self.convert_bindings(params)?;
                self.convert_grammar(params, sort, grammar)?;
                self.defined.extend(name.as_symbol());
            }
            ("constraint" | "assume", [term]) => self.convert_term(term)?,
            ("chc-constraint", [variables, body, head]) => {
                self.convert_bindings(variables)?;
                self.convert_term(body)?;
                self.convert_term(head)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn convert_sort(&mut self, sort: &SExpr<'a>) -> SyntaxResult<()> {
        match sort.as_list() {
            Some([name, _]) if name.as_atom() == Some("BitVec") && !self.to_version_1 => {
                self.insert_text(name.span.start, "_ ")
            }
            Some([underscore, name, _])
                if name.as_atom() == Some("BitVec") && self.to_version_1 =>
            {
                self.edits.push((underscore.span.start..name.span.start, String::new()));
            }
            Some([_, arguments @ ..]) => {
                arguments.iter().try_for_each(|argument| self.convert_sort(argument))?
            }
            _ => {}
        }
        Ok(())
    }

    fn convert_bindings(&mut self, bindings: &SExpr<'a>) -> SyntaxResult<()> {
        let mut sorts = bindings
            .as_list()
            .unwrap_or_default()
            .iter()
            .filter_map(|binding| binding.as_list()?.get(1));
        sorts.try_for_each(|sort| self.convert_sort(sort))
    }

    /// `before` is what precedes the grammar in its command.
    fn convert_grammar(
        &mut self,
        params: &SExpr<'a>,
        before: &SExpr<'a>,
        grammar: &[SExpr<'a>],
    ) -> SyntaxResult<()> {
        let Some((rules, declared)) = grammar.split_last() else { return Ok(()) };
        let name_of = |group: &SExpr<'a>| group.as_application().map_or("", |(name, _)| name);
        let groups = rules.as_list().unwrap_or_default();
        let start = declared
            .first()
            .and_then(|declared| declared.as_list()?.first())
            .map_or("Start", name_of);
        let start_index = groups.iter().position(|group| name_of(group) == start).unwrap_or(0);
        let start = name_of(&groups[start_index]);
        if self.to_version_1 && start != "Start" {
            if self.defined.contains("Start")
                || params
                    .as_list()
                    .is_some_and(|param_list| param_list.iter().map(name_of).contains("Start"))
            {
                return Err(rules.make_error(
                    "version 1 needs the name `Start` for the start symbol, but it is taken",
                ));
            }
            let fresh_name = (0..)
                .map(|number| format!("Start{number}"))
                .find(|name| !self.source.contains(name));
            self.renamed
                .extend([(start, "Start".to_owned()), ("Start", fresh_name.unwrap_or_default())]);
        }
        let (mut texts, mut heads) = (Vec::new(), Vec::new());
        for group in groups {
            let Some([name, sort, _]) = group.as_list() else { continue };
            heads.push(format!(
                "({} {})",
                self.get_name_text(name),
                self.get_converted_text(sort, |converter| converter.convert_sort(sort))?
            ));
            texts.push(
                self.get_converted_text(group, |converter| converter.convert_rule_group(group))?,
            );
        }
        self.renamed.clear();
        heads[..=start_index].rotate_right(1);
        texts[..=start_index].rotate_right(1);
        groups.iter().zip(texts).for_each(|(group, text)| self.replace_expr(group, text));
        let heads = format!("({})", heads.join(" "));
        match declared {
            [declared] if self.to_version_1 => self.remove_between(before, declared),
            [declared] => self.replace_expr(declared, heads),
            _ if self.to_version_1 => {}
            _ => {
                let whitespace = &self.source[before.span.end..rules.span.start];
                let indent = whitespace
                    .rsplit_once('\n')
                    .map_or(" ".to_owned(), |(_, indent)| format!("\n{indent}"));
                self.insert_text(rules.span.start, heads + &indent);
            }
        }
        Ok(())
    }

    fn convert_rule_group(&mut self, group: &SExpr<'a>) -> SyntaxResult<()> {
        let Some([name, sort, productions]) = group.as_list() else { return Ok(()) };
        self.replace_expr(name, self.get_name_text(name));
        self.convert_sort(sort)?;
        let mut pending: Vec<&SExpr<'a>> =
            productions.as_list().unwrap_or_default().iter().collect();
        pending.iter().try_for_each(|production| self.convert_term(production))?;
        while let Some(expr) = pending.pop().filter(|_| !self.to_version_1) {
            if let Some((kind @ ("let" | "LocalVariable"), _)) = expr.as_application() {
                return Err(expr.make_error(format!("version 2 has no `{kind}` in grammars")));
            }
            pending.extend(expr.as_list().unwrap_or_default());
        }
        Ok(())
    }

    fn convert_term(&mut self, term: &SExpr<'a>) -> SyntaxResult<()> {
        if let Some(value) = parse_literal_with_escapes(term, self.has_c_escapes)? {
            match (&value, &term.kind) {
                (Value::Int(int), SExprKind::List(_)) if self.to_version_1 => {
                    self.replace_expr(term, int.to_string())
                }
                (Value::Bits(_), SExprKind::List(_)) if self.to_version_1 => {
                    self.replace_expr(term, value.to_string())
                }
                (_, SExprKind::Atom(word)) if !self.to_version_1 && word.starts_with('-') => {
                    self.replace_expr(term, value.to_string())
                }
                (Value::Text(_), _) => {
                    let dialect = Dialect {
                        c_escapes: self.to_version_1 && self.has_c_escapes,
                        ..Dialect::default()
                    };
                    self.replace_expr(term, dialect.format_value(&value))
                }
                _ => {}
            }
            return Ok(());
        }
        let Some([head, operands @ ..]) = term.as_list() else {
            if term.as_symbol().is_some_and(|name| self.renamed.contains_key(name)) {
                self.replace_expr(term, self.get_name_text(term));
            }
            return Ok(());
        };
        let name = head.as_symbol().filter(|name| !self.defined.contains(name)).unwrap_or_default();
        match (name, Op::from_name(name, operands.len()), operands) {
            (_, _, []) => self.replace_expr(term, self.get_name_text(head)),
            ("Constant" | "Variable" | "LocalVariable", _, [sort]) => {
                return self.convert_sort(sort);
            }
            ("InputVariable", _, [sort]) => {
                self.replace_expr(head, "Variable");
                return self.convert_sort(sort);
            }
            ("let", _, [bindings, body]) => {
                bindings
                    .as_list()
                    .unwrap_or_default()
                    .iter()
                    .try_for_each(|binding| ensure_stack(|| self.convert_let_binding(binding)))?;
                return ensure_stack(|| self.convert_term(body));
            }
            ("forall" | "exists" | "lambda", _, [variables, body]) => {
                self.convert_bindings(variables)?;
                return ensure_stack(|| self.convert_term(body));
            }
            ("as", _, [_, sort]) => return self.convert_sort(sort),
            ("_", _, [_, function])
                if self.to_version_1
                    && function.as_symbol().is_some_and(|name| self.defined.contains(name)) =>
            {
                return Err(term.make_error("version 1 has no weight symbols"));
            }
            ("_", ..) => return Ok(()),
            ("match", _, [subject, cases]) => {
                let mut bodies = cases
                    .as_list()
                    .unwrap_or_default()
                    .iter()
                    .filter_map(|case| case.as_list()?.last());
                self.convert_term(subject)?;
                return bodies.try_for_each(|body| ensure_stack(|| self.convert_term(body)));
            }
            ("!", _, [inner, attributes @ ..]) => {
                let is_used_elsewhere = |pair: &[SExpr<'_>]| {
                    pair[0].as_atom() == Some(":named")
                        && pair[1]
                            .as_symbol()
                            .is_some_and(|name| self.source[term.span.end..].contains(name))
                };
                if self.to_version_1 && attributes.windows(2).any(is_used_elsewhere) {
                    return Err(term.make_error("version 1 has no `:named`"));
                }
                if self.to_version_1 {
                    self.strip_annotation(term, inner);
                }
                return ensure_stack(|| self.convert_term(inner));
            }
            (
                _,
                Some(
                    op @ (Op::StrToInt
                    | Op::StrFromInt
                    | Op::Regex(RegexOp::Matches | RegexOp::FromText)),
                ),
                _,
            ) => {
                let dialect =
                    Dialect { dotted_conversions: self.to_version_1, ..Dialect::default() };
                self.replace_expr(head, dialect.format_operator(op))
            }
            _ if head.as_list().is_some() => ensure_stack(|| self.convert_term(head))?,
            _ => {}
        }
        operands.iter().try_for_each(|operand| ensure_stack(|| self.convert_term(operand)))
    }

    fn strip_annotation(&mut self, outer: &SExpr<'_>, inner: &SExpr<'_>) {
        self.edits.push((outer.span.start..inner.span.start, " ".into()));
        self.edits.push((inner.span.end..outer.span.end, " ".into()));
    }

    fn convert_let_binding(&mut self, binding: &SExpr<'a>) -> SyntaxResult<()> {
        let Some([name, sort @ .., value]) = binding.as_list() else { return Ok(()) };
        match (sort, self.let_sorts.get(&binding.span.start)) {
            ([sort], _) if self.to_version_1 => self.convert_sort(sort)?,
            ([sort], _) => self.remove_between(name, sort),
            (_, Some(&sort)) if self.to_version_1 => {
                let dialect = Dialect { short_sorts: true, ..Default::default() };
                self.insert_text(name.span.end, format!(" {}", dialect.format_sort(sort)));
            }
            _ => {}
        }
        self.convert_term(value)
    }
}
