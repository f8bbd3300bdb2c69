"""Maven without a network, on the libraries and plug-ins that Debian packages."""

REPOSITORY = "/usr/share/maven-repo"

# Tests run in Maven's own JVM, since Debian's Surefire takes 10 seconds over each one that it forks.
POM = """<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>shop</groupId>
  <artifactId>shop</artifactId>
  <version>1</version>
  <properties>
    <maven.compiler.source>11</maven.compiler.source>
    <maven.compiler.target>11</maven.compiler.target>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <surefire.runOrder>alphabetical</surefire.runOrder>
    <forkCount>0</forkCount>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>debian</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
"""
JUNIT_4_POM = POM.replace("org.junit.jupiter", "junit").replace("junit-jupiter", "junit").replace("debian", "4.x")


def prepare_home(home):
    """Makes a plain `mvn -q test` work where $HOME is this folder. Java takes its home from elsewhere unless told."""
    (home / ".m2").mkdir(parents=True, exist_ok=True)
    settings = f"<settings><offline>true</offline><localRepository>{REPOSITORY}</localRepository></settings>\n"
    (home / ".m2/settings.xml").write_text(settings)
    (home / ".mavenrc").write_text(
        'set -- --settings "$HOME/.m2/settings.xml" "$@"\n'
        'MAVEN_OPTS="$MAVEN_OPTS -XX:TieredStopAtLevel=1 -XX:+UseSerialGC"\n'
    )
