variable "ami" {
  type = string
}

module "vpc" {
  source  = "terraform-aws-modules/vpc/aws"
  version = "5.13.0"

  name           = "shop-staging"
  cidr           = "10.1.0.0/16"
  azs            = ["eu-west-1a", "eu-west-1b"]
  public_subnets = ["10.1.1.0/24", "10.1.2.0/24"]
}

module "web" {
  source = "../../modules/web"

  name       = "shop-staging"
  ami        = var.ami
  size       = "t3.micro"
  vpc_id     = module.vpc.vpc_id
  subnet_ids = module.vpc.public_subnets
}
