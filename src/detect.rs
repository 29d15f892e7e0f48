//! What kind of project a folder holds, and how it is built and tested, judged by its files.

use std::path::Path;

use serde::Serialize;

use crate::fs;

named_enum! {
    #[derive(clap::ValueEnum, Default)]
    pub enum Kind { Web, Cli, Agent, #[default] Library }
}

#[derive(Serialize, Default)]
pub struct Detected {
    pub kind: Kind,
    pub language: Option<&'static str>,
    pub build: Option<String>,
    pub test: Option<String>,
    pub lint: Option<String>,
}

pub fn detect(folder: &Path) -> Detected {
    let has = |name: &str| folder.join(name).exists();
    let read = |name: &str| fs::read_text(&folder.join(name)).unwrap_or_default();
    let manifests = ["Cargo.toml", "package.json", "pyproject.toml", "requirements.txt", "go.mod"].map(read).concat();
    // A framework that is named in the description is no dependency.
    let manifests = regex!(r#"description"?\s*[=:]\s*"[^"]*""#).replace_all(&manifests, "");
    let always =
        |commands: [&str; 3]| commands.map(|command| Some(command.to_owned()).filter(|command| !command.is_empty()));
    let (language, commands) = if has("Cargo.toml") {
        (Some("Rust"), always(["cargo build", "cargo test", "cargo clippy"]))
    } else if has("package.json") {
        let package: serde_json::Value = serde_json::from_str(&read("package.json")).unwrap_or_default();
        let locks = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun"), ("bun.lockb", "bun")];
        let runner = locks.iter().find(|(lock, _)| has(lock)).map_or("npm", |(_, runner)| runner);
        let script = |name| {
            package["scripts"][name]
                .as_str()
                .filter(|script| !script.contains("no test specified"))
                .map(|_| format!("{runner} run {name}"))
        };
        (Some(if has("tsconfig.json") { "TypeScript" } else { "JavaScript" }), ["build", "test", "lint"].map(script))
    } else if has("go.mod") {
        (Some("Go"), always(["go build ./...", "go test ./...", "go vet ./..."]))
    } else if ["pyproject.toml", "requirements.txt", "setup.py"].into_iter().any(has) {
        let runner = [("uv.lock", "uv run "), ("poetry.lock", "poetry run ")]
            .iter()
            .find(|(lock, _)| has(lock))
            .map_or("", |(_, runner)| runner);
        let uses_unittest = || {
            fs::files_below(&folder.join("tests"))
                .take(20)
                .any(|file| fs::read_text(&file).is_ok_and(|test| test.contains("unittest.TestCase")))
        };
        let test = match manifests.contains("pytest") || has("pytest.ini") || has("conftest.py") {
            false if uses_unittest() => Some("python -m unittest discover tests"),
            is_declared => (is_declared || has("tests")).then_some("pytest"),
        };
        (
            Some("Python"),
            [None, test, manifests.contains("ruff").then_some("ruff check")]
                .map(|command| Some(format!("{runner}{}", command?))),
        )
    } else if has("pom.xml") {
        (Some("Java"), always(["mvn compile", "mvn test", ""]))
    } else {
        (None, always(if has("gradlew") { ["./gradlew assemble", "./gradlew test", ""] } else { [""; 3] }))
    };
    // A target that the project wrote itself says more than its language does.
    let target = |name: &str| {
        [("Makefile", "make"), ("justfile", "just")]
            .iter()
            .find(|(file, _)| read(file).lines().any(|line| line.starts_with(&format!("{name}:"))))
            .map(|(_, program)| format!("{program} {name}"))
    };
    let [build, test, lint] = commands;
    let kind = if regex!(r"(?i-u)anthropic|openai|langchain|agent-sdk").is_match(&manifests) {
        Kind::Agent
    } else if regex!(r"(?i-u)\b(?:next|react|vue|svelte|express|django|flask|fastapi|axum|actix-web|gin-gonic)\b")
        .is_match(&manifests)
    {
        Kind::Web
    } else if has("src/main.rs")
        || has("main.go")
        || has("cmd")
        || manifests.contains("\"bin\"")
        || manifests.contains(".scripts]")
    {
        Kind::Cli
    } else {
        Kind::Library
    };
    Detected {
        kind,
        language,
        build: target("build").or(build),
        test: target("test").or(test),
        lint: target("lint").or(lint),
    }
}
