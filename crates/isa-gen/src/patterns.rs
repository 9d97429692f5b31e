//! Names written several at a time.

/// Spells out the braces: `a{x,y}` is `ax` and `ay`, and `a{1..3}` is `a1` to `a3`.
pub fn expand(word: &str) -> Vec<String> {
    let braces = word.split_once('{').and_then(|(head, rest)| Some((head, rest.split_once('}')?)));
    let Some((head, (choices, tail))) = braces else { return vec![word.to_owned()] };
    let range = choices.split_once("..").and_then(|(first, last)| first.parse::<u32>().ok().zip(last.parse().ok()));
    let choices: Vec<String> = match range {
        Some((first, last)) => (first..=last).map(|number| number.to_string()).collect(),
        None => choices.split(',').map(String::from).collect(),
    };
    choices.iter().flat_map(|choice| expand(&format!("{head}{choice}{tail}"))).collect()
}

/// Whether a name fits a pattern in which `*` stands for any text.
pub fn fits(name: &str, pattern: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return name == pattern };
    name.strip_prefix(start).is_some_and(|tail| (0..=tail.len()).any(|skipped| fits(&tail[skipped..], rest)))
}
