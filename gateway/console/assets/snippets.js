// Each snippet names where its secret comes from, and holds none.

const python = JSON.stringify; // Python reads a JSON string as the same text
const shell = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
const lines = (...all) => all.flat().filter((line) => line !== false).join("\n");

const PASSWORD = 'os.environ["FLIGHTGATE_PASSWORD"]';
const BEARER = '"Bearer " + os.environ["FLIGHTGATE_TOKEN"]';
const read = (file, how) => `Path("${file}").read_${how}()`;

function imports({ login, certificate }) {
  const needed = [["password", "token"].includes(login) && "import os", certificate && "from pathlib import Path"];
  return needed.some(Boolean) ? [...needed, ""] : [];
}

function adbc(server) {
  const { url, login, user, certificate } = server;
  const options = [
    login === "password" && [`"username": ${python(user)}`, `"password": ${PASSWORD}`],
    login === "token" && `"adbc.flight.sql.authorization_header": ${BEARER}`,
    certificate && [
      `"adbc.flight.sql.client_option.mtls_cert_chain": ${read("client.pem", "text")}`,
      `"adbc.flight.sql.client_option.mtls_private_key": ${read("client.key", "text")}`,
    ],
  ].flat().filter(Boolean);
  return lines(
    imports(server),
    "from adbc_driver_flightsql import dbapi",
    "",
    `url = ${python(url)}`,
    options.length > 0 && ["options = {", ...options.map((option) => `    ${option},`), "}"],
    `with dbapi.connect(url, ${options.length ? "db_kwargs=options, " : ""}autocommit=True) as connection:`,
    "    with connection.cursor() as cursor:",
    '        cursor.execute("SHOW ALL TABLES")',
    "        print(cursor.fetch_arrow_table())",
  );
}

function pyarrow(server) {
  const { url, login, user, certificate } = server;
  const header = {
    password: `client.authenticate_basic_token(${python(user)}, ${PASSWORD})`,
    token: `(b"authorization", (${BEARER}).encode())`,
  }[login];
  return lines(
    imports(server),
    "from pyarrow import flight",
    "",
    certificate && [`chain = ${read("client.pem", "bytes")}`, `key = ${read("client.key", "bytes")}`],
    `with flight.connect(${python(url)}${certificate ? ", cert_chain=chain, private_key=key" : ""}) as client:`,
    header ? [`    login = ${header}`, "    options = flight.FlightCallOptions(headers=[login])"] : [],
    '    ticket = flight.Ticket("SHOW ALL TABLES")',
    `    print(client.do_get(ticket${header ? ", options" : ""}).read_all())`,
  );
}

function jdbc({ flight, tls, login, user, certificate }) {
  const parameters = [
    `useEncryption=${tls}`,
    "flightgate-endpoints=auto",
    login === "password" && `user=${encodeURIComponent(user)}&password=YOUR_PASSWORD`,
    login === "token" && "token=YOUR_TOKEN",
    certificate && "clientCertificate=client.pem&clientKey=client.key",
  ];
  return `jdbc:arrow-flight-sql://${flight}?${parameters.filter(Boolean).join("&")}`;
}

function commandLine({ url, login, user, certificate }) {
  const flags = [
    `--server ${shell(url)}`,
    login === "password" && `--user=${shell(user)}`,
    certificate && "--cert client.pem --key client.key",
  ];
  return `flightgate query ${flags.filter(Boolean).join(" ")} 'SHOW ALL TABLES'`;
}

export function snippets(description, login) {
  const server = {
    ...description,
    login,
    url: `${description.tls ? "grpc+tls" : "grpc"}://${description.flight}`,
    certificate: description.needs_certificate || login === "certificate",
  };
  const variable = { password: "reads FLIGHTGATE_PASSWORD", token: "reads FLIGHTGATE_TOKEN" }[login];
  return [
    { title: "ADBC", hint: "pip install adbc-driver-flightsql pyarrow", text: adbc(server) },
    { title: "pyarrow", hint: "pip install pyarrow", text: pyarrow(server) },
    { title: "JDBC", hint: "org.apache.arrow:flight-sql-jdbc-driver", text: jdbc(server) },
    { title: "Command line", hint: variable, text: commandLine(server) },
  ];
}
