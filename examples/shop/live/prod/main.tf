variable "ami" {
  type = string
}

module "vpc" {
  source  = "terraform-aws-modules/vpc/aws"
  version = "5.8.1"

  name           = "shop-prod"
  cidr           = "10.0.0.0/16"
  azs            = ["eu-west-1a", "eu-west-1b"]
  public_subnets = ["10.0.1.0/24", "10.0.2.0/24"]
}

module "web" {
  source = "../../modules/web"

  name       = "shop-prod"
  ami        = var.ami
  size       = "m6i.large"
  vpc_id     = module.vpc.vpc_id
  subnet_ids = module.vpc.public_subnets
}
