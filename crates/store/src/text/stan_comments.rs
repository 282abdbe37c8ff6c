//! The settings that Stan writes as comments around its draws.

use std::collections::HashMap;

/// The `name = value` comments above a Stan CSV file's header. Any other file has none.
pub(super) struct StanComments<'a> {
    settings: HashMap<&'a str, &'a str>,
    /// The line on which warm-up is declared over.
    pub end_of_warmup: Option<usize>,
}

impl<'a> StanComments<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut settings = HashMap::new();
        // A spreadsheet pads and quotes the comments as if they were rows.
        let lines = text.lines().map(|line| line.trim_matches([' ', '"', ',', ';', '\t']));
        for comment in
            lines.filter(|line| !line.is_empty()).map_while(|line| line.strip_prefix('#'))
        {
            if let Some((name, value)) = comment.split_once('=') {
                settings.entry(name.trim()).or_insert(value.trim_end_matches("(Default)").trim());
            }
        }
        // Searching a large table takes time, and only Stan writes this.
        let end_of_warmup = (!settings.is_empty()).then(|| text.find("# Adaptation terminated"));
        let line = |offset| text[..offset].matches('\n').count() + 1;
        Self { settings, end_of_warmup: end_of_warmup.flatten().map(line) }
    }

    pub fn are_present(&self) -> bool {
        self.settings.contains_key("stan_version_major")
            || self.settings.contains_key("num_samples")
    }

    /// The method, if it is one whose rows are not a Markov chain.
    pub fn other_method(&self) -> Option<&str> {
        let method = *self.settings.get("method")?;
        ["optimize", "variational", "pathfinder", "laplace"].contains(&method).then_some(method)
    }

    /// The first of these settings that is there: CmdStan and RStan name them differently.
    pub fn number<T: std::str::FromStr>(&self, names: &[&str]) -> Option<T> {
        names.iter().find_map(|name| self.settings.get(name)?.parse().ok())
    }

    /// The number of the file's chain.
    pub fn chain(&self) -> u32 {
        self.number(&["id", "chain_id"]).unwrap_or(1)
    }

    /// The seed, if it and the number identify the chain. Chains that one process ran together may
    /// all bear the number of the first.
    pub fn seed(&self) -> Option<u64> {
        self.number(&["seed"]).filter(|_| self.number::<u32>(&["num_chains"]).unwrap_or(1) == 1)
    }

    /// The count of warm-up rows that the settings promise.
    pub fn saved_warmup(&self) -> usize {
        let saved = matches!(self.settings.get("save_warmup"), Some(&("1" | "true")))
            && self.settings.get("algorithm") != Some(&"fixed_param");
        let iterations: usize =
            self.number(&["num_warmup", "warmup"]).filter(|_| saved).unwrap_or(0);
        iterations.div_ceil(self.number(&["thin"]).unwrap_or(1).max(1))
    }
}
