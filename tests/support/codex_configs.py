"""Ways in which people lay out Codex's config.toml."""

LAYOUTS = {
    "no servers": 'model = "m" # no line break follows',
    "dotted": 'mcp_servers.docs.command = "x"\nmodel = "small"\n',
    "scattered": 'mcp_servers.a.command = "x"\nmodel = "m"\nmcp_servers.b.command = "y"\n[tui]\n',
    "dotted, inline": '"mcp_servers" . docs = { command = "x=y" }\nmodel = "small"\n',
    "inline": 'mcp_servers = { a = { command = "y" } } # mine\nmodel = "m"\n',
    "under a header": '[mcp_servers]\na.command = "x"\nb = { command = "y" }\n',
    "empty header": "[mcp_servers]\n# none yet\n\n[tui]\n",
    "out of order": '[mcp_servers.a]\ncommand = "x"\n[tui]\n[mcp_servers.a.env]\nK = "v"\n\n\n',
    "array of tables": '[[skills.config]]\npath = "/a"\nenabled = false\n',
    "quoted header": 'instructions = """\n[mcp_servers.backtrail]\ncommand = "x"\n"""\n',
    "long list": 'notify = [\n  "say", # it\n  "[done]",\n]\n',
    "Windows": '# mine\r\nmcp_servers.docs.command = "x"\r\nmodel = "small"\r\n',
}
