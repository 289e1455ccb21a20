//! Samples a function's grammar, and terms of it.

use itertools::Itertools;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, IteratorRandom, SliceRandom};

use super::languages::{Language, choose_item};

const PARAM_NAMES: [&str; 3] = ["x", "y", "z"];
/// The sorts whose `(Constant S)` productions are sampled.
const CONSTANT_SORTS: &str = "ISVR";

#[derive(Clone)]
enum Production {
    /// Text in which `$` and a digit stands for a term of that nonterminal.
    Template(String),
    AnyConstant,
}

/// A function to synthesize.
pub(super) struct RandomFunction {
    pub name: &'static str,
    /// The name and sort letter of each parameter.
    pub params: Vec<(&'static str, char)>,
    /// The sort letter of each nonterminal. The first is the start symbol.
    sorts: Vec<char>,
    productions: Vec<Vec<Production>>,
    /// The `define-fun`s that productions call.
    pub macros: Vec<String>,
    /// Whether a production has a `let`, which needs SyGuS version 1.
    pub has_let: bool,
}

/// Replaces each `$` and the character after it in `template`.
fn fill_holes(template: &str, mut fill: impl FnMut(char) -> String) -> String {
    let mut parts = template.split('$');
    let prefix = parts.next().unwrap_or_default().to_owned();
    parts.fold(prefix, |text, part| text + &fill(char::from(part.as_bytes()[0])) + &part[1..])
}

impl RandomFunction {
    pub fn sample(
        name: &'static str,
        language: &Language,
        allows_let: bool,
        rng: &mut Xoshiro256PlusPlus,
    ) -> RandomFunction {
        let mut sorts = language.sorts.clone();
        let param_count = rng.random_range(1..=PARAM_NAMES.len());
        let sample_param = |(index, &name): (usize, &&'static str)| {
            (
                name,
                if index > 0 && rng.random_bool(0.3) { choose_item(&sorts, rng) } else { sorts[0] },
            )
        };
        let params = PARAM_NAMES[..param_count].iter().enumerate().map(sample_param).collect();
        if rng.random_bool(0.3) {
            sorts.push(sorts[0]);
        }
        if rng.random_bool(0.3) {
            let start = rng.random_range(0..sorts.len());
            sorts.swap(0, start);
        }
        let mut function = RandomFunction {
            name,
            params,
            sorts,
            productions: Vec::new(),
            macros: Vec::new(),
            has_let: false,
        };
        let constant_sort = choose_item(&function.sorts, rng);
        let ordinary_count = function.sorts.len();
        let has_constant_nonterminal =
            CONSTANT_SORTS.contains(constant_sort) && rng.random_bool(0.15);
        function.sorts.extend(has_constant_nonterminal.then_some(constant_sort));
        for nonterminal in 0..ordinary_count {
            let productions = function.sample_productions(nonterminal, language, allows_let, rng);
            function.productions.push(productions);
        }
        function
            .productions
            .extend(has_constant_nonterminal.then(|| vec![Production::AnyConstant]));
        function
    }

    /// The sort letter of the result.
    pub fn sort(&self) -> char {
        self.sorts[0]
    }

    fn sample_nonterminal(&self, sort: char, rng: &mut Xoshiro256PlusPlus) -> usize {
        choose_item(&self.sorts.iter().positions(|&other| other == sort).collect_vec(), rng)
    }

    /// The first production has no holes.
    fn sample_productions(
        &mut self,
        nonterminal: usize,
        language: &Language,
        allows_let: bool,
        rng: &mut Xoshiro256PlusPlus,
    ) -> Vec<Production> {
        let sort = self.sorts[nonterminal];
        let params = self.params.iter().filter(|param| param.1 == sort);
        let mut templates = params.map(|param| param.0.to_owned()).collect_vec();
        let constant_count = rng.random_range(usize::from(templates.is_empty())..=2);
        templates.extend((0..constant_count).map(|_| language.sample_value(sort, 1, rng)));
        let unit_target = self.sample_nonterminal(sort, rng);
        templates.extend((unit_target > nonterminal).then(|| format!("${unit_target}")));
        let mut operators = language
            .operators
            .iter()
            .filter_map(|operator| operator.strip_prefix(sort))
            .collect_vec();
        operators.shuffle(rng);
        operators.truncate(rng.random_range(if nonterminal == 0 { 2..=6 } else { 1..=3 }));
        for operator in operators {
            let template = self.sample_template(operator, sort, language, rng);
            // The `let` rebinds a parameter that the template's holes may use.
            let (name, bound_sort) = choose_item(&self.params, rng);
            templates.push(if allows_let && rng.random_bool(0.3) {
                self.has_let = true;
                let bound = self.sample_nonterminal(bound_sort, rng);
                format!("(let (({name} {} ${bound})) {template})", language.format_sort(bound_sort))
            } else {
                template
            });
        }
        let any_constant = CONSTANT_SORTS.contains(sort) && rng.random_bool(0.08);
        let templates = templates.into_iter().unique().map(Production::Template);
        templates.chain(any_constant.then_some(Production::AnyConstant)).collect()
    }

    /// Chooses a nonterminal or sometimes a constant for each operand of `operator`, and sometimes
    /// wraps the application in a macro whose parameters shadow the function's.
    fn sample_template(
        &mut self,
        operator: &str,
        sort: char,
        language: &Language,
        rng: &mut Xoshiro256PlusPlus,
    ) -> String {
        let is_macro = rng.random_bool(0.1);
        let (mut holes, mut macro_params) = (Vec::new(), Vec::new());
        let body = fill_holes(operator, |operand_sort| {
            if !holes.is_empty() && rng.random_bool(0.15) {
                return language.sample_value(operand_sort, 1, rng);
            }
            let (hole, name) = (
                format!("${}", self.sample_nonterminal(operand_sort, rng)),
                PARAM_NAMES[2 - holes.len()],
            );
            macro_params.push(format!("({name} {})", language.format_sort(operand_sort)));
            holes.push(hole.clone());
            if is_macro { name.into() } else { hole }
        });
        if !is_macro {
            return body;
        }
        let name = format!("{}_helper{}", self.name, self.macros.len());
        self.macros.push(format!(
            "(define-fun {name} ({}) {} {body})",
            macro_params.join(" "),
            language.format_sort(sort)
        ));
        format!("({name} {})", holes.join(" "))
    }

    /// Samples a term of `nonterminal` that applies about `rule_count` rules with operands.
    pub fn sample_term(
        &self,
        nonterminal: usize,
        rule_count: usize,
        language: &Language,
        rng: &mut Xoshiro256PlusPlus,
    ) -> String {
        let productions = &self.productions[nonterminal];
        let is_eligible = |production: &&Production| {
            matches!(production, Production::Template(template) if template.contains('$'))
                == (rule_count > 0)
        };
        let production =
            productions.iter().filter(is_eligible).choose(rng).unwrap_or(&productions[0]);
        let Production::Template(template) = production else {
            return language.sample_value(self.sorts[nonterminal], 1, rng);
        };
        let hole_indices = (0..template.matches('$').count()).collect_vec();
        let rule_counts = (1..rule_count).filter_map(|_| hole_indices.choose(rng)).counts();
        let mut operand_rule_counts =
            hole_indices.iter().map(|index| rule_counts.get(index).map_or(0, |count| *count));
        fill_holes(template, |digit| {
            let operand_rule_count = operand_rule_counts.next().unwrap_or(0);
            self.sample_term(digit as usize - '0' as usize, operand_rule_count, language, rng)
        })
    }

    /// The parameter list and the result sort.
    pub fn format_signature(&self, language: &Language) -> String {
        let params = self
            .params
            .iter()
            .map(|(name, sort)| format!("({name} {})", language.format_sort(*sort)));
        format!("({}) {}", params.format(" "), language.format_sort(self.sort()))
    }

    /// The `synth-fun` command.
    pub fn format_declaration(&self, language: &Language, is_version_1: bool) -> String {
        let format_name =
            |index: usize| if index == 0 { "Start".into() } else { format!("N{index}") };
        let heads = self
            .sorts
            .iter()
            .enumerate()
            .map(|(index, &sort)| (format_name(index), language.format_sort(sort)))
            .collect_vec();
        let format_group = |((name, sort), productions): (&(String, String), &Vec<Production>)| {
            let productions = productions.iter().map(|production| match production {
                Production::Template(template) => {
                    fill_holes(template, |digit| format_name(digit as usize - '0' as usize))
                }
                Production::AnyConstant => format!("(Constant {sort})"),
            });
            format!("({name} {sort} ({}))", productions.format(" "))
        };
        let declarations = heads.iter().map(|(name, sort)| format!("({name} {sort})")).join(" ");
        format!(
            "(synth-fun {} {}{}\n  ({}))",
            self.name,
            self.format_signature(language),
            if is_version_1 { String::new() } else { format!("\n  ({declarations})") },
            heads.iter().zip(&self.productions).map(format_group).join("\n   ")
        )
    }
}
