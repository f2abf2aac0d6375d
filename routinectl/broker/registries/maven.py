"""Maven, whose files are read: it can't print its settings without first downloading a plugin."""

from pathlib import Path

from routinectl.broker.registries.common import Answer, Manager, Program, urls_in

_MIRROR_FIELDS = ("id", "mirrorOf", "url")


def _ask(mvn: Program) -> Answer:
    from xml.etree import ElementTree
    from xml.sax.saxutils import escape

    installation = mvn.path.resolve().parent.parent
    if not (installation / "conf").is_dir():  # a version manager's shim; asking costs the start of a JVM
        installation = Path(mvn("--version").partition("Maven home: ")[2].partition("\n")[0] or installation)
    files = (Path(mvn.environ.get("HOME", "/")) / ".m2/settings.xml", installation / "conf/settings.xml")
    settings = [ElementTree.parse(file) for file in files if file.is_file()]
    mirrors = [
        {name: mirror.findtext(f"{{*}}{name}", "").strip() for name in _MIRROR_FIELDS}
        for tree in settings
        for mirror in tree.iterfind("{*}mirrors/{*}mirror")
        if mirror.findtext("{*}blocked") != "true"
    ]
    urls = [mirror["url"] for mirror in mirrors]
    urls += [url.text or "" for tree in settings for url in tree.iterfind(".//{*}repository/{*}url")]
    if not any({"*", "central", "external:*"} & set(mirror["mirrorOf"].split(",")) for mirror in mirrors):
        urls += _built_in(installation)
    entries = ("".join(f"<{name}>{escape(text)}</{name}>" for name, text in m.items()) for m in mirrors)
    text = "".join(f"<mirror>{entry}</mirror>\n" for entry in entries)
    home_files = {".m2/settings.xml": f"<settings><mirrors>\n{text}</mirrors></settings>\n"}
    return Answer(urls_in(" ".join(urls)), home_files=home_files)


def _built_in(installation: Path) -> list[str]:
    """The repository of the POM that every project inherits from."""
    import zipfile
    from xml.etree import ElementTree

    jars = installation.glob("lib/maven-model-builder*.jar")
    poms = (zipfile.Path(jar, "org/apache/maven/model/pom-4.0.0.xml") for jar in jars)
    trees = (ElementTree.fromstring(pom.read_bytes()) for pom in poms if pom.exists())
    return [url.text or "" for tree in trees for url in tree.iterfind(".//{*}repository/{*}url")]


MAVEN = Manager(("mvn",), "maven", r"MVNW_REPOURL", ("$HOME/.m2/settings.xml",), _ask)
