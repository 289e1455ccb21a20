//! The flags for proposals, and for the searches and ablations of the Narcissus paper.

use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use clap::ArgAction::Set;
use clap::value_parser;

use super::choices::{Choice, build_choice_parser};
#[cfg(feature = "llm")]
use super::propose::ModelFlags;
use super::{CliResult, input};
use crate::domain;
use crate::guide::proposals::Completions;
use crate::guide::{
    ConcreteSyntax, GuidanceModel, Heuristic, Proposal, ProposalSource, Settings, Weights,
};
use crate::problem::{Function, Problem, Term};
use crate::search::config::{Guidance, Search};
use crate::syntax::Source;

const SEARCHES: &[Choice<Search>] = &[
    ("auto", Search::Auto, "Every applicable strategy, guided and unguided"),
    ("genetic", Search::Genetic, "Evolve whole programs by resampling subtrees"),
    ("beam", Search::Beam, "Combine the best sub-programs in order of cost"),
    ("bfs", Search::Bfs, "Enumerate in order of the number of rules, unguided"),
    ("proposals", Search::Proposals, "Only test the proposals, without search"),
];
const HEURISTICS: &[Choice<Heuristic>] = &[
    (
        "narcissus",
        Heuristic::Narcissus,
        "By prefix alignment, sub-program reuse and size regularization",
    ),
    (
        "static",
        Heuristic::Static,
        "By the frequency of each rule in the proposals, regardless of context",
    ),
    ("none", Heuristic::None, "Uniformly"),
];

#[derive(Debug, clap::Args)]
#[group(id = "guidance")]
#[command(next_help_heading = "Guidance")]
pub struct Flags {
    /// Approximate programs that guide the search: a JSON or text file, or a directory with
    /// NAME.json for the problem NAME.*
    #[arg(long, value_name = "PATH")]
    proposals: Option<PathBuf>,
    /// Show on stderr how proposals were repaired, the fragments mined, and an input on which the
    /// best programs disagree
    #[arg(long)]
    explain: bool,
    /// The search that runs on examples
    #[arg(long, value_parser = build_choice_parser(SEARCHES), default_value = "auto")]
    search: Search,
    /// How rules are scored
    #[arg(long, value_parser = build_choice_parser(HEURISTICS), default_value = "narcissus")]
    guide: Heuristic,
    /// Add the fragments that proposals repeat to the grammar [default: on with
    /// `--guide narcissus`, but not for `bfs`]
    #[arg(long, value_name = "on|off", value_parser = parse_switch, hide_short_help = true)]
    fragments: Option<bool>,
    /// The enabled signals
    #[arg(
        long,
        value_enum,
        value_delimiter = ',',
        default_value = "prefix,reuse,reg",
        hide_short_help = true
    )]
    signals: Vec<Signal>,
    /// The weights of the three signals
    #[arg(long, value_name = "PREFIX,REUSE,REG", value_parser = parse_weights, default_value = "1,1,1", hide_short_help = true)]
    weights: Weights,
    /// The bandwidth of the size signal, in nodes
    #[arg(long, value_name = "NODES", value_parser = parse_positive, default_value_t = Settings::default().sigma, hide_short_help = true)]
    sigma: f32,
    /// What the size signal adds to every rule's score
    #[arg(long, value_name = "C", value_parser = parse_positive, default_value_t = Settings::default().floor, hide_short_help = true)]
    floor: f32,
    /// Let programs that satisfy some of the examples guide `--search auto`
    #[arg(long, value_name = "on|off", value_parser = parse_switch, action = Set, default_value = "off", hide_short_help = true)]
    self_proposals: bool,
    /// Let the `genetic`, `beam` and `bfs` searches join partial solutions by a decision tree
    #[arg(long, value_name = "on|off", value_parser = parse_switch, action = Set, default_value = "on", hide_short_help = true)]
    unify: bool,
    /// The population size of the genetic search
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..), default_value_t = Guidance::default().population as u16, hide_short_help = true)]
    population: u16,
    /// The number of operands that the beam search keeps
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..), default_value_t = Guidance::default().pool as u16, hide_short_help = true)]
    pool: u16,
    #[cfg(feature = "llm")]
    #[command(flatten)]
    model: ModelFlags,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Signal {
    /// Prefix alignment
    Prefix,
    /// Sub-program reuse
    Reuse,
    /// Size regularization and the floor
    Reg,
}

/// Keeps sums of scores finite.
const MAX_WEIGHT: f32 = 1e6;

fn parse_switch(text: &str) -> CliResult<bool> {
    matches!(text, "on" | "off").then_some(text == "on").ok_or("expected `on` or `off`".into())
}

fn parse_positive(text: &str) -> CliResult<f32> {
    let number =
        text.parse().ok().filter(|number| (1.0 / MAX_WEIGHT..=MAX_WEIGHT).contains(number));
    number.ok_or("expected a number from 0.000001 to 1000000".into())
}

fn parse_weights(text: &str) -> CliResult<Weights> {
    let weight =
        |text: &str| text.trim().parse().ok().filter(|weight| (0.0..=MAX_WEIGHT).contains(weight));
    match text.split(',').map(weight).collect::<Vec<_>>()[..] {
        [Some(prefix), Some(reuse), Some(regularization)] => {
            Ok(Weights { prefix, reuse, regularization })
        }
        _ => Err("expected three numbers from 0 to 1000000, separated by commas".into()),
    }
}

type ProposalRequest = Box<dyn FnOnce() -> Vec<Proposal> + Send>;

/// The guidance flags, with the proposals loaded from `--proposals`.
pub struct GuidanceSource<'a> {
    flags: &'a Flags,
    syntax: Arc<dyn ConcreteSyntax>,
    saved_proposals: Vec<Proposal>,
}

impl Flags {
    /// Reads the proposals for the problem in the file `problem`.
    pub fn load_proposals(
        &self,
        problem: Option<&Path>,
        syntax: Arc<dyn ConcreteSyntax>,
    ) -> CliResult<GuidanceSource<'_>> {
        let path = match (&self.proposals, problem.and_then(Path::file_stem)) {
            (None, _) => {
                return Ok(GuidanceSource { flags: self, syntax, saved_proposals: Vec::new() });
            }
            (Some(directory), Some(stem)) if directory.is_dir() => {
                directory.join(stem).with_added_extension("json")
            }
            (Some(file), _) => file.clone(),
        };
        let (name, file) = input::open_file(&path)?;
        let source = Source::from_file(name, file)?;
        let saved_proposals =
            Completions::parse(&source.text).and_then(|replies| replies.parse_proposals(&*syntax));
        Ok(GuidanceSource {
            flags: self,
            saved_proposals: saved_proposals.map_err(|error| source.format_error(&error))?,
            syntax,
        })
    }

    fn build_settings(&self) -> Settings {
        let weight =
            |signal: Signal, weight: f32| if self.signals.contains(&signal) { weight } else { 0.0 };
        let weights = Weights {
            prefix: weight(Signal::Prefix, self.weights.prefix),
            reuse: weight(Signal::Reuse, self.weights.reuse),
            regularization: weight(Signal::Reg, self.weights.regularization),
        };
        let heuristic = if self.search == Search::Bfs { Heuristic::None } else { self.guide };
        let fragments = self.fragments.unwrap_or(heuristic == Heuristic::Narcissus);
        Settings { heuristic, fragments, weights, sigma: self.sigma, floor: self.floor }
    }
}

impl GuidanceSource<'_> {
    /// Prepares the request for proposals, if `--endpoint` is set. It gets at most half of
    /// `remaining_time`.
    #[cfg(feature = "llm")]
    fn prepare_request(
        &self,
        problem: &Problem,
        remaining_time: Option<Duration>,
    ) -> Option<ProposalRequest> {
        let model = self.flags.model.has_endpoint().then(|| self.flags.model.clone())?;
        let (problem, syntax) = (problem.clone(), self.syntax.clone());
        Some(Box::new(move || {
            let replies =
                model.request_replies(&problem, &*syntax, remaining_time.map(|time| time / 2));
            let proposals = replies.and_then(|replies| {
                replies.parse_proposals(&*syntax).map_err(|error| error.message)
            });
            proposals
                .inspect_err(|cause| {
                    super::output::write_stderr(format!("{cause}; solving without them"))
                })
                .unwrap_or_default()
        }))
    }

    #[cfg(not(feature = "llm"))]
    fn prepare_request(&self, _: &Problem, _: Option<Duration>) -> Option<ProposalRequest> {
        None
    }

    /// Builds the guidance for `problem`. The default search requests proposals when it needs them;
    /// the paper's searches and the domains' get them first.
    pub fn build_guidance(&self, problem: &Problem, remaining_time: Option<Duration>) -> Guidance {
        let mut request = self.prepare_request(problem, remaining_time);
        let is_lazy = self.flags.search == Search::Auto
            && problem
                .functions
                .iter()
                .all(|function| domain::find_search(&function.grammar).is_none());
        let source =
            request.take_if(|_| is_lazy).map(|request| Arc::new(ProposalSource::new(request)));
        let sampled_proposals = request.into_iter().flat_map(|request| request());
        let Flags { search, population, pool, unify, self_proposals, .. } = *self.flags;
        let (proposals, settings) = (
            self.saved_proposals.iter().cloned().chain(sampled_proposals).collect(),
            self.flags.build_settings(),
        );
        let (population, pool) = (population.into(), pool.into());
        Guidance {
            proposals,
            settings,
            search,
            population,
            pool,
            unify,
            self_proposals,
            source,
            findings: self.flags.explain.then(Arc::default),
            ..Guidance::default()
        }
    }

    /// Formats the output of `--explain`; `None` if the flag is not set.
    pub fn format_explanation(
        &self,
        guidance: &Guidance,
        problem: &Problem,
        bodies: &[Term],
    ) -> Option<String> {
        let findings = guidance.findings.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner);
        let explain = |(index, function): (usize, &Function)| {
            let proposals = guidance.select_latest_bodies(function);
            let repairs = (!proposals.is_empty()).then(|| {
                let model = GuidanceModel::new(function, &proposals, guidance.settings);
                model.explain_proposals(function, &*self.syntax, bodies.get(index))
            });
            let own_findings = findings.iter().filter(|(name, _)| *name == function.name);
            let lines =
                own_findings.map(|(_, finding)| finding.format_lines(function, &*self.syntax));
            repairs.into_iter().chain(lines).collect::<String>()
        };
        let report: String = problem.functions.iter().enumerate().map(explain).collect();
        (!report.is_empty()).then(|| report.trim_end().into())
    }
}
