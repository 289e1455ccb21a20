//! The flags that configure a model, and the `propose` command, which saves its replies.

use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;
use ureq::http::Uri;

use super::input::{self, InputFormat};
use super::values::parse_seconds;
use super::{CliResult, output};
use crate::guide::ConcreteSyntax;
use crate::guide::proposals::Completions;
use crate::llm::{self, ApiKey, Endpoint, Sampler};
use crate::problem::Problem;

#[derive(Debug, clap::Args)]
#[group(id = "proposing")]
pub struct Arguments {
    /// The problem; stdin if it is `-` or omitted
    #[arg(default_value = "-", hide_default_value = true)]
    file: PathBuf,
    /// Print the prompt, and call no model
    #[arg(long, conflicts_with = "endpoint", required_unless_present = "endpoint")]
    prompt: bool,
    #[command(flatten)]
    format: InputFormat,
    #[command(flatten)]
    model: ModelFlags,
}

#[derive(Clone, Debug, clap::Args)]
#[group(id = "modelling")]
#[command(next_help_heading = "Proposals from a model")]
pub struct ModelFlags {
    /// Query the OpenAI-compatible API at this URL, such as http://localhost:8080/v1
    #[arg(long, value_name = "URL", value_parser = parse_url, requires = "model")]
    endpoint: Option<Uri>,
    /// The model's name on the server
    #[arg(long, value_name = "NAME", requires = "endpoint")]
    model: Option<String>,
    /// The number of replies to request
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u16).range(1..=1000))]
    samples: u16,
    /// The environment variable that holds the API key
    #[arg(long, value_name = "NAME", default_value = "NARCISSUS_API_KEY")]
    api_key_env: String,
    /// Send incorrect replies back with their errors, up to this many times
    #[arg(long, value_name = "ROUNDS", default_value_t = 0, value_parser = value_parser!(u8).range(..=9), hide_short_help = true)]
    reprompt: u8,
    /// The sampling temperature [default: the server's]
    #[arg(long, value_name = "T", value_parser = parse_temperature, hide_short_help = true)]
    temperature: Option<f64>,
    /// The maximum number of tokens in a reply [default: the server's]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_tokens: Option<u32>,
    /// The timeout for all model requests, capped at half of `--timeout`
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = parse_seconds, hide_short_help = true)]
    model_timeout: Duration,
    /// The cache directory [default: narcissus-sygus in $XDG_CACHE_HOME or ~/.cache]
    #[arg(long, value_name = "DIRECTORY", hide_short_help = true)]
    cache: Option<PathBuf>,
    /// Neither read nor write the cache
    #[arg(long, conflicts_with = "cache", hide_short_help = true)]
    no_cache: bool,
}

fn parse_url(text: &str) -> CliResult<Uri> {
    let url =
        text.parse().ok().filter(|url: &Uri| matches!(url.scheme_str(), Some("http" | "https")));
    url.ok_or("expected a URL that starts with http:// or https://".into())
}

fn parse_temperature(text: &str) -> CliResult<f64> {
    text.parse()
        .ok()
        .filter(|number| (0.0..=100.0).contains(number))
        .ok_or("expected a number from 0 to 100".into())
}

impl ModelFlags {
    /// Whether `--endpoint` is set.
    pub fn has_endpoint(&self) -> bool {
        self.endpoint.is_some()
    }

    /// Requests replies from the model within `timeout`. Returns no replies if `--endpoint` is not
    /// set.
    pub fn request_replies(
        &self,
        problem: &Problem,
        syntax: &dyn ConcreteSyntax,
        timeout: Option<Duration>,
    ) -> CliResult<Completions> {
        let (Some(url), Some(model)) = (self.endpoint.clone(), self.model.clone()) else {
            return Ok(Completions::default());
        };
        let key = std::env::var(&self.api_key_env)
            .ok()
            .map(|key| ApiKey(key.trim().into()))
            .filter(|key| !key.0.is_empty());
        let sampler = Sampler {
            endpoint: Endpoint {
                url,
                model,
                key,
                temperature: self.temperature,
                max_tokens: self.max_tokens,
            },
            sample_count: self.samples.into(),
            reprompt_rounds: self.reprompt.into(),
            timeout: timeout.map_or(self.model_timeout, |timeout| timeout.min(self.model_timeout)),
            cache_directory: self
                .cache
                .clone()
                .or_else(get_default_cache_directory)
                .filter(|_| !self.no_cache),
        };
        let sampler_output = sampler
            .sample_replies(problem, syntax)
            .map_err(|cause| format!("the model returned no proposals: {cause}"))?;
        sampler_output.warnings.iter().for_each(output::write_stderr);
        Ok(sampler_output.replies)
    }
}

fn get_default_cache_directory() -> Option<PathBuf> {
    let xdg_cache_home = std::env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|directory| directory.is_absolute());
    Some(
        xdg_cache_home
            .or_else(|| Some(std::env::home_dir()?.join(".cache")))?
            .join(env!("CARGO_PKG_NAME")),
    )
}

pub fn run_command(arguments: &Arguments) -> CliResult {
    let source = input::read_source(&arguments.file)?;
    let (posed, notation) =
        (arguments.format.parse_last_problem(&source)?, arguments.format.concrete_syntax());
    if arguments.prompt {
        return output::write_stdout(llm::build_prompt(posed.problem(), &*notation) + "\n");
    }
    let replies = arguments.model.request_replies(posed.problem(), &*notation, None)?;
    output::write_stdout(format!("{:#}\n", serde_json::json!(replies)))
}
