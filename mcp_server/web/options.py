"""How the door is set up, and which addresses count as its own."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from substrate.home.remote import is_loopback
from substrate.model.errors import SubstrateError


@dataclass
class WebOptions:
    host: str = "127.0.0.1"
    port: int = 8765
    public_url: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None
    allow_origin: list[str] = field(default_factory=list)
    trust_proxy: str = "127.0.0.1,::1"
    rate: float = 1200
    quota_mb: float = 256
    session_minutes: float = 30
    access_log: str | None = None
    metrics_token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.public_url:
            self.public_url = _origin(self.public_url.rstrip("/").removesuffix("/mcp"), "--public-url")
        self.allow_origin = [_origin(origin, "--allow-origin") for origin in self.allow_origin]
        public = urlsplit(self.public_url or "http://localhost")
        if public.scheme != "https" and not (is_loopback(self.host) and is_loopback(public.hostname)):
            raise SubstrateError(
                "INSECURE_ADDRESS",
                "beyond loopback, tokens must travel over HTTPS; pass --public-url https://HOST, the address at which "
                "your TLS proxy, or --tls-cert, answers",
            )
        if not 0 <= self.port <= 65535:
            raise SubstrateError("INVALID_ARGUMENT", "--port is out of range; give one from 0 to 65535")
        if bool(self.tls_cert) != bool(self.tls_key):
            raise SubstrateError("INVALID_ARGUMENT", "--tls-cert and --tls-key go together; pass both")
        for name in ("rate", "quota_mb", "session_minutes"):
            if not 0 <= getattr(self, name) <= 1e8:
                raise SubstrateError("INVALID_ARGUMENT", f"--{name.replace('_', '-')} is out of range; give 0 to 1e8")

    @property
    def scheme(self) -> str:
        return "https" if self.tls_cert else "http"

    def origin_for(self, host: str) -> str | None:
        """Our address, to a caller that sent this Host header; None if the header is not ours.

        On loopback any port is ours, since an SSH tunnel may end at another.
        """
        try:
            asked = _origin(f"{self.scheme}://{host}", "Host")
            if is_loopback(urlsplit(asked).hostname):
                return self.public_url or asked
            return self.public_url if _origin(f"https://{host}", "Host") == self.public_url else None
        except SubstrateError:
            return None


def _origin(url: str, name: str) -> str:
    """As a browser spells it: lower case, and without a default port."""
    try:
        parts = urlsplit(url.lower())
        default = {"http": 80, "https": 443}[parts.scheme]
        if parts.hostname and not ("@" in parts.netloc or parts.path.strip("/") or parts.query or parts.fragment):
            host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname.encode("idna").decode()
            return f"{parts.scheme}://{host}" + ("" if parts.port in (None, default) else f":{parts.port}")
    except (ValueError, KeyError):
        pass
    raise SubstrateError("INVALID_ARGUMENT", f"{name} is not a bare address; write it as https://HOST, with no path")
