//! Drives headless Chromium through its DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

const FLAGS: &str = "--headless --remote-debugging-pipe --window-size=1440,900 --disable-gpu --disable-quic \
    --no-first-run --disable-background-networking --disable-component-update --disable-sync";

/// Modifier keys, as DevTools numbers them.
pub const CONTROL: u32 = 2;
pub const SHIFT: u32 = 8;

pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    events: Vec<Value>,
    _profile: TempDir,
}

impl Browser {
    /// `CHROMIUM` names the program, if it is not `chromium`.
    pub fn start() -> Browser {
        let profile = tempfile::tempdir().unwrap();
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        // Chromium talks on descriptors 3 and 4.
        let mut process = Command::new("sh")
            .args(["-c", r#"exec "${CHROMIUM:-chromium}" "$@" 3<&0 4>&1 >/dev/null"#, "sh"])
            .args(FLAGS.split(' '))
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .arg("about:blank")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Browser { process, replies, session: None, events: Vec::new(), _profile: profile };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attached = browser.call("Target.attachToTarget", json!({"targetId": tab["targetId"], "flatten": true}));
        browser.session = Some(attached["sessionId"].clone());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        let mut request = json!({"id": 1, "method": method, "params": parameters});
        self.session.iter().for_each(|session| request["sessionId"] = session.clone());
        self.process
            .stdin
            .as_ref()
            .unwrap()
            .write_all(format!("{request}\0").as_bytes())
            .expect("Chromium is not running");
        let reply = self.read_until(|message| message["id"] == 1);
        assert!(reply["error"].is_null(), "{method}: {reply}");
        reply["result"].clone()
    }

    fn read_until(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            let message = serde_json::from_slice(bytes.strip_suffix(&[0]).expect("Chromium is not running")).unwrap();
            if is_wanted(&message) {
                return message;
            }
            self.events.push(message);
        }
    }

    /// Loads a page afresh. Its path may end in a link, as in `code.html#function=1`.
    pub fn open(&mut self, page: &Path) {
        for url in ["about:blank".into(), format!("file://{}", page.display())] {
            self.call("Page.navigate", json!({"url": url}));
            self.evaluate("document.readyState === 'complete' || new Promise(done => addEventListener('load', done))");
        }
    }

    /// Waits until an expression is true, which it must become.
    #[track_caller]
    pub fn until(&mut self, expression: &str) {
        assert!((0..600).any(|_| self.evaluate(expression) == true), "never came true: {expression}");
    }

    pub fn back(&mut self) {
        self.evaluate(
            "new Promise(done => (addEventListener('popstate', () => done(), {once: true}), history.back()))",
        );
    }

    pub fn resize(&mut self, width: u32) {
        let metrics = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", metrics);
    }

    /// The value of an expression, once the page has unpacked and drawn what went before.
    #[track_caller]
    pub fn evaluate(&mut self, expression: &str) -> Value {
        let frame = "new Promise(requestAnimationFrame)";
        let drawn = format!("do await {frame}; while (document.body?.ariaBusy); await {frame}");
        let expression = format!("(async () => {{ {drawn}; return ({expression}); }})()");
        let reply = self
            .call("Runtime.evaluate", json!({"expression": expression, "awaitPromise": true, "returnByValue": true}));
        assert!(reply["exceptionDetails"].is_null(), "{expression}: {reply}");
        reply["result"]["value"].clone()
    }

    /// The text of each element that a selector finds.
    #[track_caller]
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let found =
            self.evaluate(&format!("[...document.querySelectorAll({})].map(it => it.textContent)", json!(selector)));
        serde_json::from_value(found).unwrap()
    }

    /// The middle of the first element that a selector finds with `text` in it.
    #[track_caller]
    pub fn middle_of(&mut self, selector: &str, text: &str) -> [f64; 2] {
        let (selector, text) = (json!(selector), json!(text));
        let found = format!("[...document.querySelectorAll({selector})].find(it => it.textContent.includes({text}))");
        let place = self.evaluate(&format!("{found}.getBoundingClientRect().toJSON()"));
        let length = |name: &str| place[name].as_f64().unwrap();
        [length("x") + length("width") / 2.0, length("y") + length("height") / 2.0]
    }

    /// `action` is `mousePressed`, `mouseMoved` or `mouseReleased`, for the left button.
    pub fn mouse(&mut self, action: &str, [x, y]: [f64; 2], modifiers: u32) {
        let event = json!({"type": action, "x": x, "y": y, "button": "left", "clickCount": 1, "modifiers": modifiers});
        self.call("Input.dispatchMouseEvent", event);
    }

    #[track_caller]
    pub fn click(&mut self, selector: &str, text: &str) {
        self.click_with(0, selector, text);
    }

    #[track_caller]
    pub fn click_with(&mut self, modifiers: u32, selector: &str, text: &str) {
        let place = self.middle_of(selector, text);
        ["mousePressed", "mouseReleased"].into_iter().for_each(|action| self.mouse(action, place, modifiers));
    }

    /// Turns the wheel sideways over an element, as far as that goes.
    pub fn scroll_right(&mut self, selector: &str) {
        let [x, y] = self.middle_of(selector, "");
        self.call(
            "Input.dispatchMouseEvent",
            json!({"type": "mouseWheel", "x": x, "y": y, "deltaX": 5000, "deltaY": 0}),
        );
        self.until(&format!(
            "(it => it.scrollLeft + it.clientWidth + 20 > it.scrollWidth)(document.querySelector('{selector}'))"
        ));
    }

    pub fn press(&mut self, modifiers: u32, key: &str) {
        self.evaluate("0");
        for action in ["keyDown", "keyUp"] {
            self.call("Input.dispatchKeyEvent", json!({"type": action, "key": key, "modifiers": modifiers}));
        }
    }

    /// What the browser's own command to copy gives, as it is pasted.
    pub fn copied(&mut self) -> String {
        let command = |name| json!({"type": "keyDown", "key": "Control", "commands": [name]});
        self.evaluate("0");
        self.call("Input.dispatchKeyEvent", command("copy"));
        self.evaluate("document.body.appendChild(document.createElement('textarea')).focus()");
        self.call("Input.dispatchKeyEvent", command("paste"));
        self.evaluate("(it => (it.remove(), it.value))(document.querySelector('textarea'))").as_str().unwrap().into()
    }

    pub fn type_in(&mut self, selector: &str, text: &str) {
        self.evaluate(&format!("document.querySelector({}).select()", json!(selector)));
        self.call("Input.insertText", json!({"text": text}));
    }

    /// All that pages have written to the console, thrown, or asked for beyond their own file.
    pub fn complaints(&self) -> Vec<&Value> {
        let is_complaint = |event: &&Value| match event["method"].as_str() {
            Some("Runtime.exceptionThrown" | "Runtime.consoleAPICalled" | "Log.entryAdded") => true,
            Some("Network.requestWillBeSent") => {
                let url = event["params"]["request"]["url"].as_str().unwrap();
                !(url.starts_with("data:") || url.starts_with("file:") && event["params"]["type"] == "Document")
            }
            _ => false,
        };
        self.events.iter().filter(is_complaint).collect()
    }
}

impl Drop for Browser {
    /// Chromium ends when its pipe is closed.
    fn drop(&mut self) {
        _ = self.process.wait();
    }
}
