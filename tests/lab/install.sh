#!/usr/bin/env bash
# Installs Node 26, the real agents and ccusage in $LAB_AGENTS. Needs micromamba; takes about 1.5 GB.
set -euo pipefail
dir=${LAB_AGENTS:-/var/tmp/aan-lab-agents}
mkdir -p "$dir" && cd "$dir"
[ -x node/bin/node ] || micromamba create -y -q -p "$dir/node" -c conda-forge nodejs=26
# These two put their native programs in place with an install script.
echo '{"private": true, "allowScripts": {"@anthropic-ai/claude-code": true, "opencode-ai": true}}' >package.json
PATH=$dir/node/bin:$PATH npm install --no-audit --no-fund --save-exact \
  @anthropic-ai/claude-code@2.1.361 @openai/codex@0.182.0 @earendil-works/pi-coding-agent@1.12.0 \
  @moonshot-ai/kimi-code@2.12.0 opencode-ai@1.19.6 @google/gemini-cli@0.72.0 ccusage@20.0.24
chmod +x node_modules/@ccusage/*/bin/ccusage
