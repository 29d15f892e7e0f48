//! What harness reads from a client's settings. Codex's `hooks.json` has the same shape.

use std::path::Path;

use crate::client::jsonl::json::Json;

#[derive(Clone, serde::Serialize)]
pub struct WiredHook {
    pub event: String,
    pub matcher: String,
    pub command: String,
    pub timeout_seconds: Option<f64>,
}

#[derive(Default)]
pub struct ClientSettings {
    /// In the file's order.
    pub hooks: Vec<WiredHook>,
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    pub mode: Option<String>,
    pub hooks_disabled: bool,
    pub plugins: Vec<String>,
}

/// None when it is missing or is not JSON.
pub fn read(path: &Path) -> Option<ClientSettings> {
    Json::within(&crate::support::fs::read_text(path).ok()?, |settings| {
        let rules = |list| settings.get("permissions").get(list).items().filter_map(Json::owned).collect();
        let mut hooks = Vec::new();
        for (event, group) in
            settings.get("hooks").fields().flat_map(|(event, groups)| groups.items().map(move |group| (event, group)))
        {
            hooks.extend(group.get("hooks").items().filter_map(|hook| {
                let matcher = group.get("matcher").text().to_owned();
                let command = hook.get("command").filled()?;
                Some(WiredHook {
                    event: event.to_owned(),
                    matcher,
                    command,
                    timeout_seconds: hook.get("timeout").float(),
                })
            }));
        }
        ClientSettings {
            hooks,
            allow: rules("allow"),
            deny: rules("deny"),
            mode: settings.get("permissions").get("defaultMode").filled(),
            hooks_disabled: settings.get("disableAllHooks").is_true(),
            plugins: settings
                .get("enabledPlugins")
                .fields()
                .filter(|(_, enabled)| enabled.is_true())
                .map(|(name, _)| name.to_owned())
                .collect(),
        }
    })
}

impl WiredHook {
    pub fn covers(&self, tool: &str) -> bool {
        matches!(self.matcher.as_str(), "" | "*")
            || regex::Regex::new(&format!("^(?:{})$", self.matcher)).is_ok_and(|matcher| matcher.is_match(tool))
    }
}
