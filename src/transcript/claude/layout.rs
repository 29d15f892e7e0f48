//! Where Claude Code keeps what belongs to a session.

use std::path::{Path, PathBuf};

use crate::transcript::json::Json;

/// The subagent that a file belongs to, judged by its name.
pub fn subagent_id(path: &Path) -> Option<&str> {
    path.file_stem()?.to_str()?.strip_prefix("agent-")
}

/// The session whose folder holds this subagent file, in the nested layout.
pub fn enclosing_session(path: &Path) -> Option<&str> {
    let subagents = path.ancestors().skip(1).take(4).find(|folder| folder.ends_with("subagents"))?;
    subagents.parent()?.file_name()?.to_str()
}

/// The client's config folder, if the transcript still lies in one.
pub fn config_folder(transcript: &Path) -> Option<&Path> {
    transcript.ancestors().skip(1).take(7).find(|folder| folder.ends_with("projects"))?.parent()
}

/// Where the sessions that start in a folder are kept.
pub fn project_folder(config: &Path, cwd: &Path) -> PathBuf {
    const LONGEST: usize = 200;
    let units: Vec<u16> = cwd.to_string_lossy().encode_utf16().collect();
    let plain = |unit: &u16| char::from_u32((*unit).into()).filter(char::is_ascii_alphanumeric).unwrap_or('-');
    let mut slug: String = units.iter().take(LONGEST).map(plain).collect();
    if units.len() > LONGEST {
        let hash = units.iter().fold(0i32, |hash, &unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
        let rests = std::iter::successors(Some(hash.unsigned_abs()), |rest| Some(rest / 36).filter(|rest| *rest > 0));
        let digits: Vec<char> = rests.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
        slug.extend(['-'].iter().chain(digits.iter().rev()));
    }
    config.join("projects").join(slug)
}

pub fn find_transcript(config: &Path, session: &str) -> Option<PathBuf> {
    crate::fs::children(&config.join("projects"))
        .into_iter()
        .map(|folder| folder.join(format!("{session}.jsonl")))
        .find(|path| path.is_file())
}

pub fn subagent_file(main: &Path, agent: &str) -> PathBuf {
    main.with_extension("").join("subagents").join(format!("agent-{}.jsonl", crate::paths::file_name(agent)))
}

/// `plugin` is `name@marketplace`.
pub fn plugin_folder(config: &Path, plugin: &str) -> Option<PathBuf> {
    let installed = crate::fs::read_text(&config.join("plugins/installed_plugins.json")).ok()?;
    Json::within(&installed, |all| all.get("plugins").get(plugin).items().next()?.get("installPath").filled())?
        .map(PathBuf::from)
}

/// The folders in which a plugin's skills lie.
pub fn skill_folders(plugin: &Path) -> Vec<PathBuf> {
    let manifest = crate::fs::read_text(&plugin.join(".claude-plugin/plugin.json")).unwrap_or_default();
    let named = Json::within(&manifest, |manifest| {
        manifest.get("skills").items().chain([manifest.get("skills")]).filter_map(Json::filled).collect::<Vec<_>>()
    });
    named.unwrap_or_default().iter().map(String::as_str).chain(["skills"]).map(|folder| plugin.join(folder)).collect()
}

pub fn file_history(main: &Path) -> Option<PathBuf> {
    Some(config_folder(main)?.join("file-history").join(main.file_stem()?))
}

/// The folders that go with a main transcript: subagents and long outputs, file backups, and tasks.
pub fn side_folders(main: &Path) -> Vec<PathBuf> {
    let tasks = config_folder(main).zip(main.file_stem()).map(|(config, id)| config.join("tasks").join(id));
    [Some(main.with_extension("")), file_history(main), tasks].into_iter().flatten().collect()
}

/// Where a saved output lies now. Only its name is taken from the record, which may not lead elsewhere.
pub fn saved_output(main: &Path, recorded: &str) -> Option<PathBuf> {
    let name = recorded.rsplit(['/', '\\']).next().filter(|name| !name.starts_with('.') && !name.is_empty())?;
    Some(main.with_extension("").join("tool-results").join(name))
}

pub fn subagent_notes(subagent: &Path) -> PathBuf {
    subagent.with_extension("meta.json")
}

/// The type and description in a subagent's notes.
pub fn read_subagent_notes(bytes: &[u8]) -> (Option<String>, Option<String>) {
    let read = |notes: Json| (notes.get("agentType").filled(), notes.get("description").filled());
    Json::within(&String::from_utf8_lossy(bytes), read).unwrap_or_default()
}

/// A running client's claim on a session.
pub struct Claim {
    pub session: String,
    pub pid: u32,
    pub process_start: Option<String>,
    pub started_ms: Option<i64>,
}

pub fn claims(config: &Path) -> Vec<Claim> {
    let read = |claim: Json| {
        Some(Claim {
            session: claim.get("sessionId").filled()?,
            pid: claim.get("pid").int()?.try_into().ok()?,
            process_start: claim.get("procStart").id(),
            started_ms: claim.get("startedAt").int(),
        })
    };
    let files = crate::fs::children(&config.join("sessions")).into_iter();
    let files = files.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    files.filter_map(|path| Json::within(&std::fs::read_to_string(path).ok()?, read)?).collect()
}

/// A background job of the client.
#[derive(Clone, serde::Serialize)]
pub struct Job {
    pub session: Option<String>,
    pub name: Option<String>,
    pub state: String,
    pub last_activity: Option<jiff::Timestamp>,
}

pub fn jobs(config: &Path) -> Vec<Job> {
    let job = |folder: PathBuf| {
        let last_activity =
            ["state.json", "timeline.jsonl"].iter().filter_map(|name| crate::fs::modified(&folder.join(name))).max();
        Json::within(&std::fs::read_to_string(folder.join("state.json")).ok()?, |state| Job {
            session: state.get("sessionId").filled(),
            name: state.get("name").filled(),
            state: state.get("state").filled().unwrap_or_else(|| "unknown".into()),
            last_activity,
        })
    };
    crate::fs::children(&config.join("jobs")).into_iter().filter_map(job).collect()
}

/// After how many days without a change the client deletes a transcript.
pub fn retention_days(config: &Path) -> i64 {
    let settings = crate::fs::read_text(&config.join("settings.json")).unwrap_or_default();
    Json::within(&settings, |settings| settings.get("cleanupPeriodDays").int())
        .flatten()
        .filter(|days| *days > 0)
        .unwrap_or(30)
}
