//! Live proposals, against a mock endpoint on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use tempfile::TempDir;

const TASK: &str = "tests/proposals/initials.sl";
const KEY: &str = "sk-a-secret-of-the-test";
const CORRECT_SOLUTION: &str =
    r#"(str.++ (str.at name 0) "." (str.at name (+ 1 (str.indexof name " " 0))) ".")"#;

#[derive(Clone)]
struct Request {
    head: String,
    body: Value,
}

enum Response {
    /// The status, any further header lines, and the body.
    Http(u16, &'static str, String),
    Disconnect,
    Hang,
}

struct MockServer {
    url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    cache: TempDir,
}

struct RunOutput {
    is_success: bool,
    stdout: String,
    stderr: String,
}

impl MockServer {
    /// `respond` receives the number of earlier requests and the request body.
    fn new(respond: impl Fn(usize, &Value) -> Response + Send + 'static) -> MockServer {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let request_log = requests.clone();
        std::thread::spawn(move || {
            let mut open_connections = Vec::new();
            for (index, stream) in listener.incoming().enumerate() {
                let mut stream = stream.unwrap();
                let request = read_request(&stream);
                request_log.lock().unwrap().push(request.clone());
                match respond(index, &request.body) {
                    Response::Http(status, headers, body) => {
                        let head = format!("HTTP/1.1 {status} X\r\n{headers}Connection: close\r\n");
                        write!(stream, "{head}Content-Length: {}\r\n\r\n{body}", body.len())
                            .unwrap();
                    }
                    Response::Disconnect => {}
                    Response::Hang => open_connections.push(stream),
                }
            }
        });
        MockServer { url, requests, cache: TempDir::new().unwrap() }
    }

    fn run_program(&self, arguments: &[&str]) -> RunOutput {
        self.run_with_environment(arguments, &[])
    }

    fn run_with_environment(&self, arguments: &[&str], environment: &[(&str, &str)]) -> RunOutput {
        let mut command = Command::new(env!("CARGO_BIN_EXE_narcissus-sygus"));
        command.env_clear().env("XDG_CACHE_HOME", self.cache.path()).env("NARCISSUS_API_KEY", KEY);
        let output = command
            .envs(environment.iter().copied())
            .args(arguments)
            .args(["--endpoint", &self.url, "--model", "mock"])
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        RunOutput {
            is_success: output.status.success(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    fn run_propose(&self, flags: &[&str]) -> (Vec<String>, String) {
        let run = self.run_program(&[&["propose", TASK], flags].concat());
        assert_eq!(run.is_success, !run.stdout.is_empty());
        let saved: Value = serde_json::from_str(&run.stdout).unwrap_or_default();
        (serde_json::from_value(saved["completions"].clone()).unwrap_or_default(), run.stderr)
    }

    fn get_requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    fn list_cache_files(&self) -> Vec<std::path::PathBuf> {
        let entries = self.cache.path().join("narcissus-sygus/v1").read_dir().into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }
}

fn read_request(stream: &TcpStream) -> Request {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while reader.read_line(&mut head).unwrap() > 2 {}
    let head = head.to_lowercase();
    let length =
        head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap();
    Request { head, body: serde_json::from_reader(reader.take(length)).unwrap() }
}

fn build_completion(texts: &[&str]) -> Response {
    let choices: Vec<Value> = texts
        .iter()
        .map(|text| json!({ "message": { "content": text }, "finish_reason": "stop" }))
        .collect();
    Response::Http(200, "", json!({ "choices": choices }).to_string())
}

fn build_error_response(status: u16, headers: &'static str, message: &str) -> Response {
    Response::Http(status, headers, json!({ "error": { "message": message } }).to_string())
}

#[test]
fn one_request_returns_all_samples_and_rerun_uses_cache() {
    let mock = MockServer::new(|_, body| {
        build_completion(&vec!["name"; body["n"].as_u64().unwrap() as usize])
    });
    assert_eq!(mock.run_propose(&["--samples", "3"]).0, ["name"; 3]);
    let Request { head, body } = &mock.get_requests()[0];
    assert!(
        head.starts_with("post /v1/chat/completions ")
            && head.contains(&format!("authorization: bearer {KEY}"))
    );
    let prompt = body["messages"][0]["content"].as_str().unwrap();
    assert!(
        prompt.contains("I ::= 0 | 1 | (+ I I)")
            && prompt.contains(r#"name = "Kurt Godel" -> "K.G.""#)
    );

    assert_eq!((mock.run_propose(&["--samples", "3"]).0.len(), mock.get_requests().len()), (3, 1));
    mock.run_propose(&["--samples", "3", "--temperature", "0.5"]);
    mock.run_propose(&["--samples", "3", "--no-cache"]);
    assert_eq!((mock.get_requests().len(), mock.list_cache_files().len()), (3, 2));

    mock.list_cache_files().iter().for_each(|file| std::fs::write(file, "{\"comp").unwrap());
    assert_eq!((mock.run_propose(&["--samples", "3"]).0.len(), mock.get_requests().len()), (3, 4));
}

#[test]
fn servers_that_ignore_or_reject_n_get_one_request_per_sample() {
    let ignoring = MockServer::new(|_, _| build_completion(&["name"]));
    assert_eq!(
        (ignoring.run_propose(&["--samples", "4"]).0.len(), ignoring.get_requests().len()),
        (4, 4)
    );
    for status in [400, 500] {
        let refusing = MockServer::new(move |_, body| {
            if body["n"].is_null() {
                build_completion(&["name"])
            } else {
                build_error_response(status, "", "n")
            }
        });
        assert_eq!(
            (refusing.run_propose(&["--samples", "4"]).0.len(), refusing.get_requests().len()),
            (4, 5)
        );
    }
}

#[test]
fn transient_errors_are_retried() {
    let mock = MockServer::new(|index, _| match index {
        0 => Response::Disconnect,
        1 => build_error_response(429, "Retry-After: 0\r\n", "slow down"),
        2 => build_error_response(503, "Retry-After: Sun, 06 Nov 1994 08:49:37 GMT\r\n", "busy"),
        3 => build_error_response(200, "Retry-After: 0\r\n", "overloaded"),
        _ => build_completion(&["name"]),
    });
    assert_eq!(mock.run_propose(&["--samples", "1"]), (vec!["name".to_owned()], String::new()));
}

#[test]
fn permanent_errors_are_reported_and_problem_is_still_solved() {
    type ErrorCase = (fn() -> Response, &'static str, usize);
    let error_cases: [ErrorCase; 8] = [
        (
            || build_error_response(500, "Retry-After: 0\r\n", "broken"),
            "HTTP 500 Internal Server Error: broken",
            6,
        ),
        (|| build_error_response(429, "Retry-After: 86400\r\n", "tomorrow"), "HTTP 429", 1),
        (|| build_error_response(429, "", "insufficient_quota"), "insufficient_quota", 1),
        (|| build_error_response(401, "", &format!("bad key {KEY}")), "bad key [key]", 1),
        (|| Response::Http(307, "Location: /elsewhere\r\n", String::new()), "HTTP 307", 1),
        (|| Response::Http(200, "", "<html>".into()), "not a chat completion", 1),
        (
            || {
                Response::Http(
                    200,
                    "",
                    r#"{"error": {"code": 402, "message": "no credit"}}"#.into(),
                )
            },
            "no credit",
            1,
        ),
        (|| build_completion(&[" ", ""]), "every reply was empty", 1),
    ];
    for (build_error, message, requests) in error_cases {
        let mock = MockServer::new(move |_, _| build_error());
        let run = mock.run_program(&[TASK, "--samples", "2"]);
        assert!(run.stderr.contains(message) && !run.stderr.contains(KEY), "{}", run.stderr);
        assert!(run.is_success && run.stdout.contains("define-fun"));
        assert_eq!(
            (mock.get_requests().len(), mock.list_cache_files().len()),
            (requests, 0),
            "{message}"
        );
    }
}

#[test]
fn model_is_called_only_for_an_open_or_ambiguous_problem() {
    let product = "(* (* (+ x y) (+ x (* x y))) (* (- x y) (* (+ y 1) (+ (* x x) (* y (+ y y))))))";
    let compute_product =
        |x: i64, y: i64| (x + y) * (x + x * y) * (x - y) * (y + 1) * (x * x + 2 * y * y);
    let inputs = [(7, 3), (11, 4), (9, 5), (13, 7), (8, 2)];
    let cases = [
        (inputs.map(|(x, y)| (x, y, x + y)).to_vec(), "(+ x y)", 0),
        (inputs.map(|(x, y)| (x, y, compute_product(x, y))).to_vec(), product, 1),
        (vec![(2, 3, 7)], "(+ (* x y) 1)", 1),
    ];
    for (examples, solution, request_count) in cases {
        let mock = MockServer::new(move |_, _| build_completion(&[solution]));
        let constraints =
            examples.iter().map(|(x, y, z)| format!("(constraint (= (f {x} {y}) {z}))"));
        let path = mock.cache.path().join("f.sl");
        let grammar = "((N Int)) ((N Int (x y 1 (+ N N) (- N N) (* N N))))";
        let source = format!(
            "(synth-fun f ((x Int) (y Int)) Int {grammar}) {} (check-synth)",
            constraints.collect::<String>()
        );
        std::fs::write(&path, source).unwrap();
        let run = mock.run_program(&[path.to_str().unwrap(), "--samples", "1"]);
        assert!(run.stdout.contains(solution), "{}", run.stdout);
        assert_eq!(mock.get_requests().len(), request_count, "{solution}");
    }
}

#[test]
fn unresponsive_server_times_out() {
    let (replies, stderr) =
        MockServer::new(|_, _| Response::Hang).run_propose(&["--model-timeout", "0.2"]);
    assert_eq!(
        (replies.len(), stderr.trim()),
        (0, "the model returned no proposals: the request timed out")
    );
}

#[test]
fn an_incomplete_sample_is_used_but_not_cached() {
    let mock = MockServer::new(|index, _| {
        if index == 0 {
            build_completion(&["name"])
        } else {
            build_error_response(403, "", "no more")
        }
    });
    let (replies, stderr) = mock.run_propose(&["--samples", "2"]);
    assert_eq!((replies.len(), mock.list_cache_files().len()), (1, 0));
    assert!(stderr.contains("no more"), "{stderr}");
}

#[test]
fn truncated_reply_is_used() {
    let mock = MockServer::new(|_, body| {
        if body["max_completion_tokens"] != 30 {
            return build_error_response(400, "", "use max_completion_tokens");
        }
        let truncated_choice = json!({ "message": { "content": format!("{KEY}\n```\n{}", CORRECT_SOLUTION.trim_end_matches(')')) }, "finish_reason": "length" });
        Response::Http(
            200,
            "",
            json!({ "choices": [truncated_choice, { "message": { "content": null } }] })
                .to_string(),
        )
    });
    let run =
        mock.run_program(&[TASK, "--samples", "2", "--max-tokens", "30", "--search", "proposals"]);
    assert!(
        run.stdout.contains("define-fun") && run.stderr.contains("truncated"),
        "{}",
        run.stderr
    );
    assert!(!std::fs::read_to_string(&mock.list_cache_files()[0]).unwrap().contains(KEY));
}

#[test]
fn incorrect_replies_are_reprompted_with_feedback() {
    let mock = MockServer::new(|index, _| {
        build_completion(&[["(str.at (upper name) 0)", "(str.at name 0)", CORRECT_SOLUTION][index]])
    });
    let run =
        mock.run_program(&[TASK, "--samples", "1", "--reprompt", "5", "--search", "proposals"]);
    assert!(run.stdout.contains("define-fun"), "{}", run.stderr);
    let feedback = |request: &Request| {
        request.body["messages"][2]["content"].as_str().unwrap_or_default().to_owned()
    };
    let feedback: Vec<String> = mock.get_requests().iter().map(feedback).collect();
    assert_eq!(feedback.len(), 3);
    assert!(feedback[1].contains("no rule of the grammar matches `upper`"), "{}", feedback[1]);
    assert!(
        feedback[2].contains(r#"-> "K.G." is required, but your program gives "K""#),
        "{}",
        feedback[2]
    );
}

#[test]
fn environment_variables_alone_send_no_request() {
    let mock = MockServer::new(|_, _| build_completion(&["name"]));
    let environment =
        [("NARCISSUS_API_KEY", KEY), ("OPENAI_API_KEY", KEY), ("OPENAI_BASE_URL", &mock.url)];
    let output = Command::new(env!("CARGO_BIN_EXE_narcissus-sygus"))
        .envs(environment)
        .arg(TASK)
        .output()
        .unwrap();
    assert_eq!(
        (output.status.success(), output.stderr.len(), mock.get_requests().len()),
        (true, 0, 0)
    );
}

#[test]
fn content_parts_are_joined_and_reasoning_is_skipped() {
    let contents = [
        json!([{ "type": "reasoning", "text": "(str.at name 1)" }, { "type": "text", "text": "(str.at " }, { "type": "text", "text": "name 0)" }]),
        json!("<think>```(str.at name 1)```</think>name"),
        json!("(str.at name 1)?</think>name"),
    ];
    let choices = contents.map(|content| json!({ "message": { "content": content } }));
    let mock = MockServer::new(move |_, _| {
        Response::Http(200, "", json!({ "choices": choices }).to_string())
    });
    assert_eq!(mock.run_propose(&["--samples", "3"]).0, ["(str.at name 0)", "name", "name"]);
}

#[test]
fn reply_emptied_by_the_token_limit_names_that_cause() {
    let choice = json!({ "message": { "content": "<think>First," }, "finish_reason": "length" });
    let mock = MockServer::new(move |_, _| {
        Response::Http(200, "", json!({ "choices": [choice] }).to_string())
    });
    let (replies, stderr) = mock.run_propose(&["--samples", "1"]);
    assert!(replies.is_empty() && stderr.contains("token limit before any answer"), "{stderr}");
}

#[test]
fn http_endpoint_uses_only_the_http_proxy() {
    for (variable, is_excluded, expected_counts) in [
        ("HTTPS_PROXY", false, (1, 0)),
        ("https_proxy", false, (1, 0)),
        ("HTTP_PROXY", false, (1, 0)),
        ("http_proxy", false, (0, 1)),
        ("http_proxy", true, (1, 0)),
    ] {
        let [server, proxy] = [(); 2].map(|()| MockServer::new(|_, _| build_completion(&["name"])));
        let environment = [
            (variable, proxy.url.trim_end_matches("/v1")),
            ("no_proxy", if is_excluded { "127.0.0.0/8" } else { "" }),
        ];
        assert!(
            server
                .run_with_environment(&["propose", TASK, "--samples", "1"], &environment)
                .is_success
        );
        assert_eq!(
            (server.get_requests().len(), proxy.get_requests().len()),
            expected_counts,
            "{variable}"
        );
    }
}

#[test]
fn https_endpoint_reads_its_certificates_from_ssl_cert_file() {
    let mut mock = MockServer::new(|_, _| build_completion(&["name"]));
    mock.url = mock.url.replace("http:", "https:");
    let path = mock.cache.path().join("missing.pem");
    let run =
        mock.run_with_environment(&["propose", TASK], &[("SSL_CERT_FILE", path.to_str().unwrap())]);
    assert!(
        run.stderr.contains("no root certificate") && run.stderr.contains("missing.pem"),
        "{}",
        run.stderr
    );
}
