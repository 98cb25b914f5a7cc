import pytest
from hypothesis import given
from hypothesis import strategies as st

from scaffold.core.secrets import find_secrets, redact_secrets

# Concatenated so that secret scanners do not flag this file.
RANDOM_TOKEN = "Zq8" + "vT2mKx9LpW4n" + "R7bYc3Hd6JfG1sA5eU0oN"
PEM = (
    "-----BEGIN RSA PRIVATE"
    + f" KEY-----\n{RANDOM_TOKEN}\n{RANDOM_TOKEN}\nAb==\n-----END RSA PRIVATE KEY-----"
)
SECRET_CASES = [
    ("use {} for now", f"sk-ant-api03-{RANDOM_TOKEN}"),
    ("OPENAI={}", f"sk-proj-{RANDOM_TOKEN}"),
    ("git clone https://{}@host/repo", f"ghp_{RANDOM_TOKEN}"),
    ("id {}.", "AKIA" + "Q7R2M4X9B3K6T1WZ"),
    ('"line\\n{}"', f"xoxb-1234-{RANDOM_TOKEN}"),
    ("cookie {}", f"eyJ{RANDOM_TOKEN}.eyJ{RANDOM_TOKEN}.{RANDOM_TOKEN}"),
    ("before\n{}\nafter", PEM),
    ('"private_key": "{}\\n"', PEM.replace("\n", "\\n")),
    ("psql postgres://admin:{}@db.internal/app", "hunter2"),
    ("redis://:{}@cache:6379", "p@ssw0rd!x"),
    ("export DB_PASSWORD={} && make", "Tr0ub4dor"),
    ("DB_PASSWORD={}\n", "Tr0ub4dor&3;x"),
    ('password: str = "{}"', "k9!fjw#2"),
    ("mysql://root:{}@db", "83920174"),
    ("Server=db;Password={};User Id=sa", "Gx7plum42"),
    ("API_TOKEN={}", f"dev_{RANDOM_TOKEN}"),
    ('{{"apiKey": "{}"}}', RANDOM_TOKEN),
    ("İstanbul: **Password:** `{}`", "Gx7-plum-42"),
    ("the staging password is {}.", "Gx7plum42"),
    ("AWS_SECRET_ACCESS_KEY={}", f"{RANDOM_TOKEN}/+a"),
    ("AWS_SECRET_ACCESS_KEY={}", f"/{RANDOM_TOKEN}+a"),
    ("WEBHOOK_SECRET={}", "deadbeefcafe0123abcdef9876543210"),
    ("STRIPE_KEY={}", RANDOM_TOKEN),
    ('curl -H "Authorization: Bearer {}" localhost', RANDOM_TOKEN),
    ("curl -u deploy:{} localhost", "plumtree"),
    ("curl 'localhost/a?access_token={}&page=2'", RANDOM_TOKEN),
    ("mysql -u root -p{} app", "Gx7plum42"),
    ("tool --token {}", RANDOM_TOKEN),
    *(
        (line, "Gx7" + "plum!42")
        for line in (
            "DB_PWD={}",
            "Server=db;Uid=sa;Pwd={};",
            "ALTER ROLE app WITH ENCRYPTED PASSWORD '{}';",
            "CREATE USER app IDENTIFIED BY '{}';",
            "The password for the staging database is {}",
            "Password (prod): {}",
            "password:\u00a0“{}”",
            "I changed the password to {} today",
            "helm registry login -u me -p {} registry.invalid",
            "sshpass -p '{}' ssh host",
            "sqlcmd -S db -U sa -P {}",
            "redis-cli -h cache -a {} ping",
            "requirepass {}",
            "keytool -storepass {}",
            "openssl rsa -passin pass:{}",
            "machine host login me password {}",
            "ENV DB_PASSWORD {}",
            "<password>{}</password>",
            "- name: DB_PASSWORD\n  value: {}",
            'setenv("DB_PASSWORD", "{}")',
            "| Password | `{}` |",
            "auth: {{ user: 'me', pass: '{}' }}",
            "Credentials: admin / {}",
        )
    ),
    *(
        (line, "plumtree")
        for line in (
            "password: {}",
            "  db_password: {}  # staging",
            "- **Password:** {} (rotated monthly)",
            "Password: `{}`",
            "password = {}",
            "host=db password={} dbname=app",
            "spring.datasource.password={}",
            "The wifi password is {}.",
            "the password for staging is {} and the user is ann",
            "I changed the admin password to {}",
            "user: ann, pass: {}",
            "Login: ann / {}",
            "tool --password {} --verbose",
            "requirepass {}",
            "ENV DB_PASSWORD {}",
            "| Password | {} |",
            "- name: DB_PASSWORD\n  value: {}",
            "client_secret: {}",
            '"api_key": "{}"',
            "auth token: {}",
            "User: ann Password: {} Port: 22",
            "Wi-Fi PSK: {}",
            "log in as ann with password {}",
            "the VPN password's {}",
            "htpasswd -bc users ann {}",
            "echo 'ann:{}' | sudo chpasswd",
            "ldapsearch -D cn=admin -w {}",
            'ConvertTo-SecureString "{}" -AsPlainText',
        )
    ),
    ("password={}", "my_dog_rex7"),
    ("password: {}", "Summer.Rain27"),
    ("pwd: {}", "plum-tree-river"),
    ("passphrase: {}", "plum tree river stone"),
    ("DB_PASSWORD={}", "plumtree"),
    ("DB_PASSWORD={}", "plum(tree42"),
    ("tool --password={}", "plumtree"),
    ("JWT_SECRET={}", "plumtree"),
    ("pw - {}", "$plum42!x"),
    ('passphrase: "{}"', "plum tree river stone"),
    ("amqp://app:{}@queue/host", f"a/{RANDOM_TOKEN}"),
    ("https://maps.invalid/?key={}&zoom=2", RANDOM_TOKEN),
    ("https://blob.invalid/a?sv=1&sig={}", RANDOM_TOKEN),
    ("https://{}@errors.invalid/1", RANDOM_TOKEN),
    ("Mailer key: {}", RANDOM_TOKEN),
    ("aws configure set aws_secret_access_key {}", RANDOM_TOKEN),
    ("Cookie: sid={}", RANDOM_TOKEN),
    *(("see {}", prefix + RANDOM_TOKEN * 2) for prefix in ("hvs.", "glrt-", "pplx-", "sntrys_")),
]
NON_SECRET_LINES = [
    "token = get_token()",
    "    password: SecretStr",
    "    password = answer",
    "    password=answer,",
    "login(user, password=answer)",
    "{ user, password: answer }",
    "self.password = answer",
    "password: account.phrase",
    "password: DB_ADMIN",
    "Password: stored in the team vault",
    "Password: unchanged",
    "Fail if the password is incorrect.",
    "The password is hashed and salted.",
    "Use a password manager.",
    "Connect as ann with password authentication.",
    "ldapsearch -x -W cn=ann",
    "Second pass: linking",
    "| username | password | address |",
    "secret: tls-secret",
    "token: identifier",
    "--- PASS: TestLogin2 (0.01s)",
    "PWD=/srv2/app",
    "docker run --name login -p 8080:80 image",
    "mkdir -p build2/output",
    "connect(password=credential)",
    "Hash the password with argon2id, and make the password 12-character or longer.",
    "| password | string |",
    'fields = ("password", "username")',
    f"public key: {RANDOM_TOKEN}",
    "token = response.data.accessToken2;",
    "api_key = os.environ['API_KEY']",
    "password: z.string().min(8),",
    "password: Optional[str] = None",
    "secret: Uint8Array",
    "password = hashed_password2",
    "curl -H 'Authorization: Bearer $TOKEN' -u $USER:$PASS localhost",
    "DATABASE_URL=postgres://app:${DB_PASSWORD}@db/app",
    "postgres://postgres:postgres@localhost:5432/test",
    "http://localhost:3000/users/me@example.com",
    "API_KEY=<your-api-key> or sk-ant-..." + "x" * 30,
    'password = "password123"',
    'token: "test-token-1234567890"',
    "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    f"sha256: {RANDOM_TOKEN}",
    "max_tokens=64000 and token_count = 1234567890123",
    "the password is required",
    'password: "Password must have 8 characters"',
    "private_key: Ed25519PrivateKey",
    "SECRET_KEY=/run/secrets/key1",
    "risk-assessment-for-the-billing-service-2",
    "docker run -u 1000:1000 curlimages/curl",
    "-----BEGIN PRIVATE KEY----- starts a key",
]


@pytest.mark.parametrize(("line", "secret"), SECRET_CASES)
def test_redact_replaces_only_the_secret(line, secret):
    assert redact_secrets(line.format(secret)) == line.format("[REDACTED]")


@pytest.mark.parametrize("text", NON_SECRET_LINES)
def test_non_secret_code_has_no_findings(text):
    assert find_secrets(text) == []


def test_finding_has_kind_and_offsets():
    assert find_secrets("psql postgres://a:hunter2@db") == [("password", 18, 25)]


@given(
    st.lists(
        st.sampled_from([line.format(secret) for line, secret in SECRET_CASES] + NON_SECRET_LINES)
    )
)
def test_redact_is_per_line_and_idempotent(lines):
    redacted = redact_secrets("\n".join(lines))
    assert redacted == "\n".join(map(redact_secrets, lines))
    assert redact_secrets(redacted) == redacted


def test_example_key_in_provider_format_is_redacted():
    assert redact_secrets("id " + "AKIA" + "IOSFODNN7EXAMPLE") == "id [REDACTED]"
